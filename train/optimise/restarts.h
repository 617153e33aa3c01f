// The training loop: one run from each starting point, with checkpoints.
#pragma once

#include <functional>
#include <string>

#include "base/access.h"
#include "farpoint/status.h"
#include "farpoint/thread_pool.h"
#include "farpoint/v1/checkpoint.pb.h"
#include "model/features/training_set.h"

namespace farpoint {

struct Progress {
  int64_t step, steps;  // Over all restarts. Early stopping lowers `steps`.
  const v1::CurvePoint& kept;
};

// How the caller follows a run.
struct Callbacks {
  std::function<void(const std::string&)> note = [](const std::string&) {};
  // Called after every step. Returning false ends training with the best model so far.
  std::function<bool(const Progress&)> progress = [](const Progress&) { return true; };
  std::string checkpoint;  // A file to resume from if it exists, and to keep up to date.
  Access sources;          // The checkpoint is no more open than these.
};

// The best model reached from any of the checkpoint's starts: by held-out likelihood, or else by
// the ELBO.
absl::StatusOr<v1::Model> Optimise(v1::TrainingCheckpoint& checkpoint, const TrainingSet& set,
                                   const Dataset& validation, ThreadPool& pool,
                                   const Callbacks& callbacks);

}  // namespace farpoint
