#pragma once

#include "model/features/training_set.h"

namespace farpoint {

// Gives a model from ResolveDefaults its family's stages and likelihood, at their starting values.
absl::Status AddStages(const TrainingSet& set, Random& random, v1::Model& model);

}  // namespace farpoint
