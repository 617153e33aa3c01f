// The calibrated distribution of a numeric target: split conformal prediction on the standardised
// errors of the held-out rows.
#pragma once

#include "farpoint/predictions.h"
#include "farpoint/v1/model.pb.h"
#include "model/gp/matrix.h"

namespace farpoint {

// Takes T x N standardised errors of held-out rows, in the order of those rows.
void StoreResiduals(Matrix residuals, bool in_time_order, v1::Calibration& calibration);

// The value that a `share` of targets stay below, for entry `i` of the N x T answers. It never
// falls as the share rises.
double Quantile(const Predictions& answers, size_t i, double share);

// Writes `lower` and `upper` of one row's numeric targets, and returns whether they are finite.
bool WriteIntervals(size_t row, Predictions& answers);

// How many standard deviations either side of the mean cover a `level` share of that target, in the
// papers' model. Beyond what the held-out rows can show, it is the larger of their worst and the
// Gaussian's.
double IntervalWidth(const v1::Calibration& calibration, int target, double level);

}  // namespace farpoint
