// Learning for a series.
#pragma once

#include "farpoint/predictor.h"
#include "train/prepare/prepare.h"

namespace farpoint {

// The older model has never seen the job's new rows, so its errors on them are the best calibration
// there is. They join its newest ones, and a model is then fitted on all the rows.
absl::StatusOr<Trained> LearnSeries(const Predictor& old, const Prepared& job, ThreadPool& pool,
                                    const Callbacks& callbacks);

}  // namespace farpoint
