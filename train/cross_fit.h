// A small table can spare no rows. So a model is fitted without each of a few folds in turn, and
// one on all rows. The folds' answers to the rows that they never saw then blend, refine and
// calibrate the last, as held-out rows do for a large table.
#pragma once

#include "train/prepare/prepare.h"

namespace farpoint {

// `earlier` is a model of much the same rows, whose transforms it takes. Any calibration rows of
// the job are left for CalibrateOnHeldOut.
absl::StatusOr<Trained> CrossFit(const v1::Model& earlier, Prepared job, ThreadPool& pool,
                                 const Callbacks& callbacks);

}  // namespace farpoint
