#pragma once

#include "farpoint/status.h"
#include "model/features/training_set.h"

namespace farpoint {

// Fits `model.ood_score`, whose kind must be set, to the training rows' inputs. A guard has no
// network whose entropy could be combined, so its kind becomes "support". Rows like the `faults`,
// if there are any, score higher.
absl::Status FitFlag(const TrainingSet& set, const Rows& faults, v1::Model& model);

}  // namespace farpoint
