// Regression: y = f + noise.
#pragma once

#include "model/likelihood/likelihood.h"

namespace farpoint {

const Likelihood& Gaussian();

// Σ E[log N(y | f, noise)] in closed form, for N x P moments of f and 1 x P noise variances.
Var GaussianLogLikelihood(Var mean, Var variance, Var targets, Var noise);

// How many standard deviations either side of the mean cover a `level` share of that target. Beyond
// what the held-out rows can show, it is the larger of their worst and the Gaussian's.
double IntervalWidth(const v1::Calibration& calibration, int target, double level);

}  // namespace farpoint
