#pragma once

#include "evaluate/evaluation.h"

namespace farpoint {

// The model on a grid that reaches well past the answered `rows`; null unless it has one or two
// numeric inputs. The first input varies fastest. An input of whole numbers takes only those.
absl::StatusOr<Json> MapSection(const Predictor& predictor, const Batch& batch,
                                const Indices& rows);

}  // namespace farpoint
