#pragma once

#include "farpoint/status.h"
#include "model/gp/matrix.h"

namespace farpoint {

inline constexpr double kMaxJitter = 0.1;

// L⁻¹, where L Lᵀ = covariance + jitter (mean of its diagonal) I. A failure is retried with ten
// times the jitter; fails if the matrix is still indefinite with kMaxJitter.
absl::StatusOr<Matrix> InverseCholesky(const Matrix& covariance, double jitter);

// covariance⁻¹ right, in a third of the time and memory that the inverse would take.
absl::StatusOr<Matrix> SolvePositiveDefinite(Matrix covariance, Matrix right);

}  // namespace farpoint
