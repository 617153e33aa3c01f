#pragma once

#include <vector>

#include "data/infer/infer_type.h"

namespace farpoint {

// The columns v_0, v_1 and so on of a column v whose cells are lists of numbers. There are none
// unless nine in ten are lists of one length; any other cell is then an error.
absl::StatusOr<std::vector<TypedColumn>> InferVector(const RawColumn& column,
                                                     const InferenceContext& context);

}  // namespace farpoint
