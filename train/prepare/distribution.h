#pragma once

#include "data/table/subset.h"
#include "train/train.h"

namespace farpoint {

// Whether the target of these rows is a count, an amount that is often zero, or neither. With an
// exposure it is one of the first two.
absl::StatusOr<v1::TargetDistribution> ChooseDistribution(const TrainJob& job, const Indices& rows);

}  // namespace farpoint
