// Expected log-likelihoods of N rows under a Gaussian over the last layer's P outputs.
#pragma once

#include "model/gp/tape.h"

namespace farpoint {

// Σ E[log N(y | f, noise)] in closed form. `noise` is 1 x P.
Var GaussianLogLikelihood(Var mean, Var variance, Var targets, Var noise);

// Σ log softmax(logits)[label], for sampled logits and N x 1 class indices.
Var SoftmaxLogLikelihood(Var logits, const Matrix& labels);

}  // namespace farpoint
