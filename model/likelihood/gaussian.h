// Regression: t(y) = f + noise. The network is trained under the papers' Gaussian noise; errors.h
// then refines its size and shape.
#pragma once

#include "model/likelihood/likelihood.h"

namespace farpoint {

const Likelihood& Gaussian();

// Σ E[log N(y | f, noise)] in closed form, for N x P moments of f and 1 x P noise variances.
Var GaussianLogLikelihood(Var mean, Var variance, Var targets, Var noise);

// The network's h in the units of t(y), from which the distributional entropy follows.
double LatentVariance(const v1::Model& model, const PathAverage& output, int target);

// Whether the answers are those of the papers' Gaussian, about `mean`.
bool IsSymmetric(const Predictions& answers);

}  // namespace farpoint
