// Classification: p(y = c) = softmax(f)[c].
#pragma once

#include "model/likelihood/likelihood.h"

namespace farpoint {

const Likelihood& Softmax();

// Σ w log softmax(logits)[label], for sampled logits, and N x 1 class indices and weights.
Var SoftmaxLogLikelihood(Var logits, const Matrix& labels, const Matrix& weights);

}  // namespace farpoint
