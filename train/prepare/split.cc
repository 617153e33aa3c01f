#include "train/prepare/split.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "model/gp/random.h"

namespace farpoint {
namespace {

constexpr size_t kSmallTable = 2000, kMostHeldOut = 5000;

size_t Hash(std::span<const double> values) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

// For each set of equal rows, how many others would equal them by chance. Among the rows that match
// in the first j columns, the remaining columns are taken as independent; the largest count over j
// allows for columns that go together.
std::vector<double> ChanceCopies(const Rows& rows, const std::vector<Indices>& sets) {
  std::vector<double> expected(sets.size(), static_cast<double>(rows.size()));
  std::vector<size_t> prefix(rows.size());  // The hash of each row's columns so far.
  for (size_t j = 0; j < rows.width && !sets.empty(); ++j) {
    const auto value = [&](size_t row) { return Hash(rows[row].subspan(j, 1)); };
    for (size_t i = 0; i < rows.size(); ++i) prefix[i] = prefix[i] * 31 + value(i);
    absl::flat_hash_map<size_t, double> with_value, with_prefix;
    for (const Indices& set : sets) with_value[value(set[0])] = with_prefix[prefix[set[0]]] = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (const auto at = with_value.find(value(i)); at != with_value.end()) ++at->second;
      if (const auto at = with_prefix.find(prefix[i]); at != with_prefix.end()) ++at->second;
    }
    for (size_t s = 0; s < sets.size(); ++s) {
      const size_t row = sets[s][0], own = sets[s].size();
      const double share = (with_value[value(row)] - own) / rows.size();
      expected[s] = std::max(expected[s] * share, with_prefix[prefix[row]] - own);
    }
  }
  return expected;
}

// Copies that a faulty export made stay together. Those that are a fact of the data are parted,
// since new rows will have copies among the training rows too: copies that chance would make, any
// in a single column, and those too many to be an accident.
void PartNaturalCopies(const Dataset& data, std::vector<Indices>& sets) {
  constexpr double kLeastChance = 0.1;
  const size_t most_copies = std::max<size_t>(10, data.inputs.size() / 50);
  const auto used = [](const v1::Feature& f) { return f.kind() != v1::FEATURE_KIND_IGNORED; };
  const bool one_column = std::ranges::count_if(data.schema.features(), used) == 1;

  std::vector<Indices> repeated;
  for (Indices& set : sets) {
    if (set.size() > 1) repeated.push_back(std::exchange(set, {}));
  }
  std::erase_if(sets, [](const Indices& set) { return set.empty(); });
  const std::vector<double> chance = data.schema.has_image() ? std::vector<double>(repeated.size())
                                                             : ChanceCopies(data.inputs, repeated);
  for (size_t s = 0; s < repeated.size(); ++s) {
    if (one_column || chance[s] >= kLeastChance || repeated[s].size() > most_copies) {
      for (const size_t row : repeated[s]) sets.push_back({row});
    } else {
      sets.push_back(std::move(repeated[s]));
    }
  }
  std::ranges::sort(sets, {}, [](const Indices& set) { return set.front(); });
}

// Marks the first row of each category and class, so that the model knows all that the table has.
// Not so where new categories are ordinary: held-out rows must meet them as often as later rows do.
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
    const v1::Feature& feature = data.schema.features(j);
    if (!feature.open_categories()) mark(data.inputs, j, feature.categories_size());
  }
  mark(data.targets, 0, data.schema.classes_size());
  return first;
}

}  // namespace

std::vector<Indices> SplitGroups(const Dataset& data) {
  std::vector<Indices> sets;
  absl::flat_hash_map<size_t, size_t> set_of;
  for (size_t i = 0; i < data.inputs.size(); ++i) {
    const size_t key = data.groups.empty() ? Hash(data.inputs[i]) : data.groups[i];
    const auto [entry, is_new] = set_of.try_emplace(key, sets.size());
    if (is_new) sets.emplace_back();
    sets[entry->second].push_back(i);
  }
  if (data.groups.empty()) PartNaturalCopies(data, sets);
  return sets;
}

void MarkOpenCategories(const TrainOptions& options, Dataset& data) {
  constexpr size_t kLeastNew = 3;  // One or two are slips.
  const size_t rows = data.inputs.size();
  const auto unit = [&](size_t row) { return data.groups.empty() ? row : data.groups[row]; };
  for (int j = 0; j < data.schema.features_size(); ++j) {
    struct Seen {
      size_t count = 0, first = 0;
      bool shared = false;  // By several rows, or several groups.
    };
    std::vector<Seen> categories(data.schema.features(j).categories_size());
    for (size_t i = 0; !categories.empty() && i < rows; ++i) {
      if (!(data.inputs[i][j] >= 0)) continue;
      Seen& seen = categories[static_cast<size_t>(data.inputs[i][j])];
      if (seen.count++ == 0) seen.first = i;
      seen.shared = seen.shared || unit(i) != unit(seen.first);
    }
    // The share of rows with a lone category is Good and Turing's estimate of new ones to come.
    size_t lone = 0, lone_rows = 0, late = 0;
    for (const Seen& seen : categories) {
      lone += seen.count > 0 && !seen.shared;
      lone_rows += seen.shared ? 0 : seen.count;
      late += 2 * seen.first > rows;
    }
    const bool of_groups = !data.groups.empty() && 4 * lone_rows > rows;
    const bool arriving = (lone >= kLeastNew && 1000 * lone_rows >= rows) ||
                          (late >= kLeastNew && options.split == "last");
    if (of_groups || (arriving && !options.plain)) {
      data.schema.mutable_features(j)->set_open_categories(true);
    }
  }
}

absl::StatusOr<Split> SplitRows(const Dataset& data, const TrainOptions& options,
                                bool calibrated_elsewhere) {
  const size_t rows = data.inputs.size();
  if (rows < 2) return Invalid("training needs at least 2 rows, and there are ", rows);
  const bool guard = data.schema.targets().empty();
  const bool two_parts = rows >= kSmallTable && !calibrated_elsewhere && !guard;
  size_t part = rows < kSmallTable ? rows * 15 / 100 : std::min(rows / 10, kMostHeldOut);
  if (options.holdout) part = std::llround(*options.holdout * rows / (two_parts ? 2 : 1));
  if (guard && calibrated_elsewhere) part = 0;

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
  if (guard) split.validation.clear();
  for (Indices* side : {&split.training, &split.validation, &split.calibration}) {
    std::ranges::sort(*side);
  }
  return split;
}

}  // namespace farpoint
