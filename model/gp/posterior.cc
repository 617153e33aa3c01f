#include "model/gp/posterior.h"

#include "model/gp/cholesky.h"

namespace farpoint {

// Reversing rows and columns turns the upper triangular L⁻ᵀ into a lower triangle.
absl::StatusOr<Matrix> PosteriorRoot(const Matrix& precision) {
  Matrix reversed = precision.reverse();
  reversed.diagonal().array() += 1;
  FARPOINT_ASSIGN_OR_RETURN(const Matrix inverse, InverseCholesky(reversed, 0));
  return Matrix(inverse.transpose().reverse());
}

absl::StatusOr<Posterior> OptimalPosterior(const Matrix& gram, const Matrix& projection,
                                           const Matrix& noise) {
  Posterior posterior{projection, Matrix(projection.cols(), TriangleSize(gram.rows()))};
  for (Index p = 0; p < projection.cols(); ++p) {
    FARPOINT_ASSIGN_OR_RETURN(const Matrix root, PosteriorRoot(gram / noise(0, p)));
    const Matrix shift = projection.col(p) / noise(0, p);
    posterior.q_mu.col(p) = Product(root, Product(Transposed(root), ViewOf(shift)));
    PackTriangle(root, &posterior.q_sqrt(p, 0));
  }
  return posterior;
}

// The symmetric G with the lower triangle of Rᵀ dR is 2 Rᵀ dS R, so the new precision
// S⁻¹ - 2 rate dS is R⁻ᵀ (I - rate G) R⁻¹. The mean moves by rate (the new S) dm.
absl::StatusOr<Posterior> NaturalStep(Posterior posterior, const Posterior& gradient, double rate) {
  const Index order = posterior.q_mu.rows();
  for (Index p = 0; p < posterior.q_sqrt.rows(); ++p) {
    const Matrix root = UnpackTriangle<double>(&posterior.q_sqrt(p, 0), order);
    const Matrix d_root = UnpackTriangle<double>(&gradient.q_sqrt(p, 0), order);
    Matrix g;
    AddProduct(Transposed(root), ViewOf(d_root), g, /*lower=*/true);
    FARPOINT_ASSIGN_OR_RETURN(const Matrix change, PosteriorRoot(-rate * g.transpose()));
    Matrix moved;
    AddProduct(ViewOf(root), ViewOf(change), moved, /*lower=*/true);
    const Matrix d_mean = rate * gradient.q_mu.col(p);
    posterior.q_mu.col(p) += moved * (moved.transpose() * d_mean.col(0));
    PackTriangle(moved, &posterior.q_sqrt(p, 0));
  }
  return posterior;
}

}  // namespace farpoint
