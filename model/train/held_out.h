#pragma once

#include "farpoint/v1/model.pb.h"
#include "model/base/status.h"
#include "model/base/thread_pool.h"
#include "model/data/rows.h"

namespace farpoint {

// The mean log predictive density of `held_out`, as the serving predictor gives it; NaN without
// rows. A regression model's noise is first raised as far as those rows call for: a deep GP grows
// overconfident long before its mean stops improving.
absl::StatusOr<double> TuneAndScore(v1::Model& model, const Dataset& held_out, ThreadPool& pool);

}  // namespace farpoint
