// What the training rows say about how any row is to be read.
#pragma once

#include "farpoint/status.h"
#include "farpoint/v1/model.pb.h"
#include "model/table/subset.h"

namespace farpoint {

// Values that differ by less than this share are one value, as 0.1 + 0.2 and 0.3 are.
inline constexpr double kRounding = 1e-14;

absl::StatusOr<v1::Scaling> FitScaling(const Dataset& data, const Indices& rows);

// Sets `scaling.imputation`, by regressing each input that may be missing on the other columns.
absl::Status FitImputation(const Dataset& data, const Indices& rows, v1::Scaling& scaling);

}  // namespace farpoint
