// Closed forms for the whitened posterior of a layer under a Gaussian likelihood.
#pragma once

#include "farpoint/status.h"
#include "model/gp/matrix.h"

namespace farpoint {

// The lower triangular R with R Rᵀ = (I + precision)⁻¹. Reads only the upper triangle.
absl::StatusOr<Matrix> PosteriorRoot(const Matrix& precision);

struct Posterior {
  Matrix q_mu;    // M x P
  Matrix q_sqrt;  // P packed lower triangles
};

// For each target, covariance S = (I + gram / noise)⁻¹ and mean S projection / noise.
absl::StatusOr<Posterior> OptimalPosterior(const Matrix& gram, const Matrix& projection,
                                           const Matrix& noise);

// Moves the natural parameters a share `rate` of the way to a batch's optimum, given the ELBO's
// ordinary gradient (Salimbeni et al., 2018).
absl::StatusOr<Posterior> NaturalStep(Posterior posterior, const Posterior& gradient, double rate);

}  // namespace farpoint
