// The steps that follow Prepare, which `train` and `learn` share.
#pragma once

#include "train/prepare/prepare.h"

namespace farpoint {

struct Fitted {
  v1::Model model;
  double validation = kMissing;  // The mean log predictive density of the validation rows.
};

// Initialises the network unless the checkpoint has begun, optimises it, and refines it.
absl::StatusOr<Fitted> FitNetwork(const Prepared& job, v1::TrainingCheckpoint& checkpoint,
                                  ThreadPool& pool, const Callbacks& callbacks);

// Gives the model its kept rows, its flag and its profile, all from `rows`, and calibrates it.
absl::StatusOr<Trained> FitFlagAndCalibrate(v1::Model model, const Prepared& job,
                                            const Indices& rows, ThreadPool& pool,
                                            const Callbacks& callbacks);

}  // namespace farpoint
