#pragma once

#include <optional>

#include "data/infer/infer_type.h"

namespace farpoint {

// A column of words as timestamps, if that is what they are. A few different ones that cannot all
// be read are categories instead, as are a few times of day.
absl::StatusOr<std::optional<TypedColumn>> InferTimestamps(const RawColumn& column,
                                                           const InferenceContext& context);

// Makes a timestamp of a column whose values are Unix seconds.
TypedColumn AsTimestamps(TypedColumn column);

}  // namespace farpoint
