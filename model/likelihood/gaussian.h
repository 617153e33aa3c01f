// Regression: t(y) = f + noise. The network is trained under the papers' Gaussian noise; errors.h
// then refines its size and shape.
#pragma once

#include "model/likelihood/likelihood.h"

namespace farpoint {

const Likelihood& Gaussian();

// Σ w E[log N(y | f, noise)] in closed form, for N x P moments of f, 1 x P noise variances and
// N x 1 weights.
Var GaussianLogLikelihood(Var mean, Var variance, Var targets, Var noise, Var weights);

// The network's h in the units of t(y), or of the log rate, from which the distributional entropy
// follows.
double LatentVariance(const v1::Model& model, const PathAverage& output, int target);

// Whether the answers are those of the papers' Gaussian, about `mean`.
bool IsSymmetric(const Predictions& answers);

}  // namespace farpoint
