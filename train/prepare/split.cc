#include "train/prepare/split.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string_view>
#include <utility>

#include "base/option_name.h"
#include "data/table/folds.h"
#include "model/gp/random.h"

namespace farpoint {
namespace {

constexpr size_t kSmallTable = 2000, kMostHeldOut = 5000;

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

void MarkOpenCategories(const TrainOptions& options, Dataset& data) {
  constexpr size_t kLeastNew = 3;  // One or two are slips.
  const size_t rows = data.inputs.size();
  const Folds folds(data);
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
      seen.shared = seen.shared || folds.Unit(i) != folds.Unit(seen.first);
    }
    // The share of rows with a lone category is Good and Turing's estimate of new ones to come.
    size_t lone = 0, lone_rows = 0, late = 0;
    for (const Seen& seen : categories) {
      lone += seen.count > 0 && !seen.shared;
      lone_rows += seen.shared ? 0 : seen.count;
      late += 2 * seen.first > rows;
    }
    const bool of_groups = folds.grouped() && 4 * lone_rows > rows;
    const bool arriving = (lone >= kLeastNew && 1000 * lone_rows >= rows) ||
                          (late >= kLeastNew && folds.in_time_order());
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
  // A series is fitted again on all its rows, so it can spare more, and they need not be kept
  // apart.
  const bool forward = data.schema.in_time_order() && !options.plain && !data.schema.has_image();
  const bool two_parts = !forward && rows >= kSmallTable && !calibrated_elsewhere && !guard;
  size_t part = rows < kSmallTable ? rows * 15 / 100 : std::min(rows / 10, kMostHeldOut);
  if (forward) part = std::min(rows / 5, 2 * kMostHeldOut);
  if (options.holdout) part = std::llround(*options.holdout * rows / (two_parts ? 2 : 1));
  if (guard && calibrated_elsewhere) part = 0;

  const Folds folds(data);
  std::vector<Indices> sets = folds.Inseparable();
  if (part > 0 && sets.size() < 2) {
    return Invalid("all rows are in one group, so none can be held out; use " +
                   OptionName("holdout", "0"));
  }
  std::vector<bool> needed(rows);
  if (!folds.in_time_order()) {
    Random(options.seed).Shuffle(sets);
    needed = FirstOfTheirKind(data);
  }

  // From the end, so that of a series the newest rows calibrate.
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
