#include "model/train/split.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <string_view>
#include <unordered_map>

#include "model/gp/random.h"

namespace farpoint {
namespace {

constexpr size_t kSmallTable = 2000, kMostHeldOut = 5000;

size_t Hash(std::span<const double> values) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

// Marks the first row of each category and class, so that the model knows all that the table has.
std::vector<bool> FirstOfTheirKind(const Dataset& data) {
  std::vector<bool> first(data.inputs.size());
  const auto mark = [&](const Rows& rows, size_t column, size_t kinds) {
    std::vector<bool> seen(kinds);
    for (size_t i = 0; kinds > 0 && i < rows.size(); ++i) {
      const double kind = rows[i][column];
      if (!(kind >= 0) || seen[static_cast<size_t>(kind)]) continue;
      seen[static_cast<size_t>(kind)] = true;
      first[i] = true;
    }
  };
  for (int j = 0; j < data.schema.features_size(); ++j) {
    mark(data.inputs, j, data.schema.features(j).categories_size());
  }
  mark(data.targets, 0, data.schema.classes_size());
  return first;
}

}  // namespace

std::vector<Indices> SplitGroups(const Dataset& data) {
  std::vector<Indices> sets;
  std::unordered_map<size_t, size_t> set_of;
  for (size_t i = 0; i < data.inputs.size(); ++i) {
    const size_t key = data.groups.empty() ? Hash(data.inputs[i]) : data.groups[i];
    const auto [entry, is_new] = set_of.try_emplace(key, sets.size());
    if (is_new) sets.emplace_back();
    sets[entry->second].push_back(i);
  }
  if (!data.groups.empty()) return sets;
  // So many repeats are no accident but a common value, which new rows will have too.
  const size_t most_repeats = std::max<size_t>(10, data.inputs.size() / 50);
  for (size_t s = 0; s < sets.size(); ++s) {
    if (sets[s].size() <= most_repeats) continue;
    const Indices copies = std::exchange(sets[s], {sets[s].front()});
    for (size_t i = 1; i < copies.size(); ++i) sets.push_back({copies[i]});
  }
  std::ranges::sort(sets, {}, [](const Indices& set) { return set.front(); });
  return sets;
}

absl::StatusOr<Split> SplitRows(const Dataset& data, const TrainOptions& options,
                                bool calibrated_elsewhere) {
  const size_t rows = data.inputs.size();
  if (rows < 2) return Invalid("training needs at least 2 rows, and there are ", rows);
  const bool two_parts = rows >= kSmallTable && !calibrated_elsewhere;
  size_t part = rows < kSmallTable ? rows * 15 / 100 : std::min(rows / 10, kMostHeldOut);
  if (options.holdout) part = std::llround(*options.holdout * rows / (two_parts ? 2 : 1));

  std::vector<Indices> sets = SplitGroups(data);
  if (part > 0 && sets.size() < 2) {
    return Invalid("all rows are in one group, so none can be held out; use --holdout 0");
  }
  std::vector<bool> needed(rows);
  if (options.split == "random") {
    Random(options.seed).Shuffle(sets);
    needed = FirstOfTheirKind(data);
  }

  // From the end, so that with `--split last` the newest rows calibrate.
  Split split;
  size_t left = rows;
  for (auto set = sets.rbegin(); set != sets.rend(); ++set) {
    // A large group is not held out if that would leave too little to train on.
    const size_t least_left = set->size() <= part ? 2 : std::max<size_t>(2, rows / 3);
    const bool free = set->size() + least_left <= left &&
                      std::ranges::none_of(*set, [&](size_t row) { return needed[row]; });
    Indices* side = &split.training;
    if (free && split.validation.size() < part) side = &split.validation;
    if (free && two_parts && split.calibration.size() < part) side = &split.calibration;
    if (side != &split.training) left -= set->size();
    side->insert(side->end(), set->begin(), set->end());
  }
  if (!two_parts && !calibrated_elsewhere) split.calibration = split.validation;
  for (Indices* side : {&split.training, &split.validation, &split.calibration}) {
    std::ranges::sort(*side);
  }
  return split;
}

}  // namespace farpoint
