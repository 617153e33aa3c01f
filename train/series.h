// A series is chosen and calibrated on errors forward in time, and then fitted on all its rows, as
// the newest matter most.
#pragma once

#include <optional>

#include "farpoint/thread_pool.h"
#include "train/prepare/prepare.h"

namespace farpoint {

// What the later rows of a series taught a model that had not seen them.
struct ForwardRun {
  v1::Model model;  // With its forecast, and calibrated on those rows. A guard needs none.
  Predictions answers;
  Scores scores;
};

// Completes a model of the job's earlier rows.
absl::StatusOr<ForwardRun> JudgeOnLaterRows(v1::Model model, const Prepared& job, ThreadPool& pool);

// Fits a model on all the job's rows, for `steps` steps. It gets the choices, the forecast and the
// calibration of `forward`.
absl::StatusOr<Trained> FitOnAllRows(const ForwardRun& forward, int64_t steps, Prepared job,
                                     ThreadPool& pool, const Callbacks& callbacks);

}  // namespace farpoint
