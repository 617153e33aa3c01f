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

// Gives the model its kept rows, its flag and its profile, all from `rows`. Returns what FitFlag
// does.
absl::StatusOr<std::vector<double>> FitFlagAndProfile(const Prepared& job, const Indices& rows,
                                                      v1::Model& model);

// The last step: ranks the calibration rows, as the serving predictor answers them.
absl::StatusOr<Trained> CalibrateOnHeldOut(v1::Model model, const Prepared& job, ThreadPool& pool,
                                           const Callbacks& callbacks);

}  // namespace farpoint
