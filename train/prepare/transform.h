// The transform of a numeric target, and the values that it cannot pass.
#pragma once

#include <optional>
#include <vector>

#include "train/prepare/prepare.h"

namespace farpoint {

// Gives the model's scaling, which has no effects yet, a transform for each numeric target, and
// records the choices. The targets are left to be standardised again.
absl::Status ChooseTransforms(const Prepared& job, v1::Model& model);

// The greatest value that a target can take, if these ascending ones show that it has one.
std::optional<double> Ceiling(const std::vector<double>& sorted);

}  // namespace farpoint
