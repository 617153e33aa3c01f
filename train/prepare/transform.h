// The transform of a numeric target, and the values that it cannot pass.
#pragma once

#include "train/prepare/prepare.h"

namespace farpoint {

// Gives the model's scaling, which has no effects yet, a transform for each numeric target, and
// records the choices. The targets are left to be standardised again.
absl::Status ChooseTransforms(const Prepared& job, v1::Model& model);

}  // namespace farpoint
