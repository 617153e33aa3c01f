// The two evidence lower bounds, for standardised inputs x and targets y.
#pragma once

#include "model/likelihood/likelihood.h"

namespace farpoint {

// An unbiased estimate of the ELBO of `total_rows`, from a batch of them (Popescu et al., eq. 118).
Var MinibatchElbo(const Network& network, const Likelihood& likelihood, Var x, const Matrix& y,
                  const Matrix& weights, size_t total_rows, const Draws& draws);

// The ELBO of all rows with the last layer's posterior at its optimum. That layer must have a plain
// kernel with a unit lengthscale, and a Gaussian likelihood.
Var CollapsedElbo(const Network& network, Var x, const Matrix& y, const Draws& draws);

// Gives the last layer that optimum, so that it can be stored and served like any other.
absl::Status SetOptimalPosterior(Network& network, const Matrix& x, const Matrix& y, int paths);

}  // namespace farpoint
