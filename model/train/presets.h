#pragma once

#include "model/train/training_set.h"

namespace farpoint {

// Gives an Outline its family's stages and likelihood, at their starting values.
absl::Status AddStages(const TrainingSet& set, Random& random, v1::Model& model);

}  // namespace farpoint
