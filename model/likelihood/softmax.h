// Classification: p(y = c) = softmax(f)[c].
#pragma once

#include "model/likelihood/likelihood.h"

namespace farpoint {

const Likelihood& Softmax();

// Σ log softmax(logits)[label], for sampled logits and N x 1 class indices.
Var SoftmaxLogLikelihood(Var logits, const Matrix& labels);

}  // namespace farpoint
