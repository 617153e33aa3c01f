// What the training rows say about how any row is to be read.
#pragma once

#include "data/table/subset.h"
#include "farpoint/status.h"
#include "farpoint/v1/model.pb.h"
#include "model/features/kind.h"

namespace farpoint {

// Values that differ by less than this share are one value, as 0.1 + 0.2 and 0.3 are.
inline constexpr double kRounding = 1e-14;

// Encodes each feature by its kind, and standardises the inputs and any numeric targets.
absl::StatusOr<v1::Scaling> FitScaling(const Dataset& data, const Indices& rows,
                                       const EncodingOptions& options);

// Fits the centres and scales again, after a change of the encodings or of the transforms.
absl::Status Standardise(const Dataset& data, const Indices& rows, v1::Scaling& scaling);

// Sets `imputation` and `gap_deviations`, by regressing each feature's inputs on the others.
absl::Status FitImputation(const Dataset& data, const Indices& rows, v1::Scaling& scaling);

}  // namespace farpoint
