// The two evidence lower bounds, for standardised inputs x and targets y.
#pragma once

#include "model/stages/network.h"

namespace farpoint {

// An unbiased estimate of the ELBO of `total_rows`, from a batch of them (eq. 118).
Var MinibatchElbo(const Network& network, Var x, const Matrix& y, size_t total_rows,
                  const Noise& noise);

// The ELBO of all rows with the last layer's posterior at its optimum. That layer must have a plain
// kernel with a unit lengthscale, and a Gaussian likelihood.
Var CollapsedElbo(const Network& network, Var x, const Matrix& y, const Noise& noise);

// Gives the last layer that optimum, so that it can be stored and served like any other.
absl::Status SetOptimalPosterior(Network& network, const Matrix& x, const Matrix& y, int paths);

}  // namespace farpoint
