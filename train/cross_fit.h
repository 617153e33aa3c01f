// A small table can spare no rows. So a model is fitted without each of a few folds in turn, and
// one on all rows. The folds' answers to the rows that they never saw then blend, refine and
// calibrate the last, as held-out rows do for a large table.
#pragma once

#include "train/prepare/prepare.h"

namespace farpoint {

// `earlier` is a model of much the same rows, whose transforms it takes. Each network gets `steps`.
// The job's calibration rows, if it has any of its own, calibrate the model afterwards.
absl::StatusOr<Trained> CrossFit(const v1::Model& earlier, int64_t steps, Prepared job,
                                 ThreadPool& pool, const Callbacks& callbacks);

}  // namespace farpoint
