#pragma once

#include "farpoint/rows.h"
#include "farpoint/status.h"
#include "farpoint/thread_pool.h"
#include "farpoint/v1/model.pb.h"

namespace farpoint {

// The mean log predictive density of `held_out`, as the serving predictor gives it; NaN without
// rows. A regression model's noise is first raised as far as those rows call for: a deep GP grows
// overconfident long before its mean stops improving.
absl::StatusOr<double> TuneAndScore(v1::Model& model, const Dataset& held_out, ThreadPool& pool);

}  // namespace farpoint
