#pragma once

#include "farpoint/status.h"
#include "model/features/training_set.h"

namespace farpoint {

// Records in `model.training` how much each feature and latent direction matters over the rows.
absl::Status MeasureRelevance(const TrainingSet& set, v1::Model& model);

}  // namespace farpoint
