#pragma once

#include "model/features/training_set.h"

namespace farpoint {

// Fits everything in `model.ood_score` but its kind, from the training rows' inputs.
absl::Status FitFlag(const TrainingSet& set, v1::Model& model);

}  // namespace farpoint
