// Which rows fit the model, which choose its checkpoint, and which calibrate it.
#pragma once

#include <cstddef>
#include <vector>

#include "data/table/subset.h"
#include "farpoint/rows.h"
#include "train/options.h"

namespace farpoint {

// Ascending row indices. On a small table the two held-out parts are the same rows.
struct Split {
  Indices all() const { return Union(training, Union(validation, calibration)); }

  Indices training, validation, calibration;
};

// By default 10% of the rows go to each held-out part, at most 5,000; under 2,000 rows, 15% do
// both. With `calibrated_elsewhere` there is no calibration part, and a guard has no validation
// part.
absl::StatusOr<Split> SplitRows(const Dataset& data, const TrainOptions& options,
                                bool calibrated_elsewhere);

// Sets Feature.open_categories where new ones keep arriving: several are each in one row or group,
// or, in time order, first come late. With `plain`, only where groups have categories of their own.
void MarkOpenCategories(const TrainOptions& options, Dataset& data);

}  // namespace farpoint
