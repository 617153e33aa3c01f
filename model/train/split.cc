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
// More copies than this are no accident but a common value, which new rows will have too.
constexpr size_t kMostCopies = 10;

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

std::vector<Indices> Inseparable(const Dataset& data) {
  std::vector<Indices> sets;
  std::unordered_map<size_t, size_t> set_of;
  for (size_t i = 0; i < data.inputs.size(); ++i) {
    const size_t key =
        data.groups.empty() ? Hash(data.inputs[i]) + 31 * Hash(data.targets[i]) : data.groups[i];
    const auto [entry, is_new] = set_of.try_emplace(key, sets.size());
    if (is_new) sets.emplace_back();
    sets[entry->second].push_back(i);
  }
  if (!data.groups.empty()) return sets;
  for (size_t s = 0; s < sets.size(); ++s) {
    if (sets[s].size() <= kMostCopies) continue;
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

  std::vector<Indices> sets = Inseparable(data);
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
    const bool free = set->size() + 2 <= left &&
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

double NeighbourCorrelation(const Dataset& data) {
  const size_t rows = std::min<size_t>(data.inputs.size(), 100'000);
  std::vector<double> correlations;
  for (int j = 0; j < data.schema.features_size(); ++j) {
    if (!data.schema.features(j).categories().empty()) continue;
    std::vector<double> column;
    for (size_t i = 0; i < rows; ++i) {
      if (!std::isnan(data.inputs[i][j])) column.push_back(data.inputs[i][j]);
    }
    if (column.size() < 50 || std::ranges::min(column) == std::ranges::max(column)) continue;
    Eigen::ArrayXd x = Eigen::ArrayXd::Map(column.data(), static_cast<Index>(column.size()));
    x -= x.mean();
    const double correlation =
        (x.head(x.size() - 1) * x.tail(x.size() - 1)).sum() / x.square().sum();
    if (std::isfinite(correlation)) correlations.push_back(correlation);
  }
  if (correlations.empty()) return 0;
  std::ranges::sort(correlations);
  return correlations[correlations.size() / 2];
}

Dataset Subset(const Dataset& data, const Indices& rows) {
  Dataset subset{data.schema, {data.inputs.width}, {data.targets.width}};
  subset.inputs.values.reserve(rows.size() * data.inputs.width);
  for (const size_t row : rows) {
    std::ranges::copy(data.inputs[row], std::back_inserter(subset.inputs.values));
    std::ranges::copy(data.targets[row], std::back_inserter(subset.targets.values));
    if (!data.groups.empty()) subset.groups.push_back(data.groups[row]);
  }
  return subset;
}

}  // namespace farpoint
