// What errors forward in time say about rows that come later. likelihood.proto has the formulas.
#pragma once

#include "farpoint/rows.h"
#include "farpoint/status.h"
#include "farpoint/thread_pool.h"
#include "farpoint/v1/model.pb.h"

namespace farpoint {

// Gives a model of a series its forecast, from its errors on the `later` rows, which have their
// times. The training rows ended at `last_time`. Its inflation is left at 1.
absl::Status FitForecast(const Dataset& later, double last_time, ThreadPool& pool,
                         v1::Model& model);

// Moves the scale of the calibration's residuals into the forecast's inflation, so that the
// variance is as honest as the intervals.
void Inflate(v1::Model& model);

// For a table that has a timestamp but is no series. Its held-out rows lay amid the training rows
// in time, so they are answered again as if they came later, and what they lose is added to the
// variance of rows that do.
absl::Status FitLaterVariance(const Dataset& held_out, ThreadPool& pool, v1::Model& model);

}  // namespace farpoint
