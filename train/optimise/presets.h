#pragma once

#include "farpoint/status.h"
#include "model/features/training_set.h"

namespace farpoint {

// The outputs of a wider layer share a posterior covariance, or each would cost M² a row.
inline constexpr int kWidestWithOwnFactors = 5;

// Gives a model from ResolveDefaults its family's stages and likelihood, at their starting values.
absl::Status AddStages(const TrainingSet& set, Random& random, v1::Model& model);

}  // namespace farpoint
