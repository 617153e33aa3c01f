// Which rows fit the model, which choose its checkpoint, and which calibrate it.
#pragma once

#include <cstddef>
#include <vector>

#include "farpoint/rows.h"
#include "model/table/subset.h"
#include "model/train/options.h"

namespace farpoint {

// Ascending row indices. On a small table the two held-out parts are the same rows.
struct Split {
  Indices training, validation, calibration;
};

// By default 10% of the rows go to each held-out part, at most 5,000; under 2,000 rows, 15% do
// both. With `calibrated_elsewhere` there is no calibration part.
absl::StatusOr<Split> SplitRows(const Dataset& data, const TrainOptions& options,
                                bool calibrated_elsewhere);

// Sets of rows that must stay on one side of any split, in order of their first row: the user's
// groups, or else rows with the same inputs.
std::vector<Indices> SplitGroups(const Dataset& data);

}  // namespace farpoint
