#include "model/gp/sparse.h"

#include <memory>
#include <vector>

#include "model/gp/cholesky.h"
#include "model/gp/ops.h"

namespace farpoint {
namespace {

// For weights w = dK ∘ K, the gradient at x_i is Σ_j w_ij (z_j - x_i). A column of ones beside z
// gives Σ_j w_ij in the same product. Returns the sum of all weights.
double AddRbfGradient(simd::View<const double> weights, Var x, const Matrix& z) {
  Matrix z_and_one(z.rows(), z.cols() + 1);
  z_and_one << z, Matrix::Ones(z.rows(), 1);
  const Matrix sums = Product(weights, ViewOf(z_and_one));
  x.AddGradient(sums.leftCols(z.cols()) - sums.col(z.cols()).asDiagonal() * x.value());
  return sums.col(z.cols()).sum();
}

// With T_g = A R_g, the gradient dT_g = 2 dg_g ∘ T_g gives dA = Σ dT_g R_gᵀ and dR_g = Aᵀ dT_g.
template <typename T>
Var ParametricVarianceIn(Var a, Var q_sqrt) {
  struct Saved {
    MatrixOf<T> a;
    std::vector<MatrixOf<T>> q_sqrt, projections;
  };
  const auto saved = std::make_shared<Saved>(Saved{a.value().cast<T>()});
  MatrixOf<T> variances(a.rows(), q_sqrt.rows());
  for (Index g = 0; g < q_sqrt.rows(); ++g) {
    saved->q_sqrt.push_back(UnpackTriangle<T>(&q_sqrt.value()(g, 0), a.cols()));
    saved->projections.push_back(Product(ViewOf(saved->a), ViewOf(saved->q_sqrt[g])));
    simd::Kernels<T>::SquaredNorms(ViewOf(saved->projections[g]), Into(variances).Columns(g, 1));
  }
  return RecordOp(variances.template cast<double>(), {a, q_sqrt},
                  [a, q_sqrt, saved](Matrix& d, const Matrix&) {
                    MatrixOf<T> d_a;
                    Matrix d_roots(q_sqrt.rows(), q_sqrt.cols());
                    for (Index g = 0; g < q_sqrt.rows(); ++g) {
                      MatrixOf<T>& d_t = saved->projections[g];
                      for (Index i = 0; i < d.rows(); ++i)
                        d_t.row(i) *= static_cast<T>(2 * d(i, g));
                      AddProduct(ViewOf(d_t), Transposed(saved->q_sqrt[g]), d_a);
                      MatrixOf<T> d_root;
                      AddProduct(Transposed(saved->a), ViewOf(d_t), d_root, /*lower=*/true);
                      PackTriangle(d_root, &d_roots(g, 0));
                    }
                    a.AddGradient(d_a.template cast<double>());
                    q_sqrt.AddGradient(std::move(d_roots));
                  });
}

}  // namespace

Var Rbf(Var x, Var z, Var variance) {
  return RecordOp(Rbf(x.value(), z.value(), variance.scalar()), {x, z, variance},
                  [x, z, variance](Matrix& d, const Matrix& kernel) {
                    d.array() *= kernel.array();
                    if (x.tracked()) AddRbfGradient(ViewOf(d), x, z.value());
                    const double total = AddRbfGradient(Transposed(d), z, x.value());
                    variance.AddGradient(Scalar(total / variance.scalar()));
                  });
}

// A = K_fu L⁻ᵀ gives dK_fu = dA L⁻¹ and, through the Cholesky factor, dK_uu = -L⁻ᵀ S L⁻¹ / 2, where
// the symmetric S has the lower triangle of dAᵀ A.
Var Whiten(Var k_fu, Var k_uu, double jitter) {
  absl::StatusOr<Matrix> factor = InverseCholesky(k_uu.value(), jitter);
  if (!factor.ok()) {
    k_fu.tape().Fail(factor.status());
    return k_fu;
  }
  Matrix whitened = Product(ViewOf(k_fu.value()), Transposed(*factor));
  return RecordOp(
      std::move(whitened), {k_fu, k_uu},
      [k_fu, k_uu, jitter, inverse = *std::move(factor)](Matrix& d, const Matrix& a) {
        if (k_fu.tracked()) AddProduct(ViewOf(d), ViewOf(inverse), k_fu.gradient());
        Matrix lower;
        AddProduct(Transposed(d), ViewOf(a), lower, /*lower=*/true);
        const Matrix half = Product(Matrix(lower.selfadjointView<Eigen::Lower>()), inverse);
        Matrix d_k = -0.5 * Product(Transposed(half), ViewOf(inverse));
        d_k.diagonal().array() += jitter * d_k.diagonal().mean();  // Jitter follows the diagonal.
        k_uu.AddGradient(std::move(d_k));
      });
}

Var ParametricVariance(Var a, Var q_sqrt) {
  return a.tape().mode() == Tape::Mode::kTraining ? ParametricVarianceIn<float>(a, q_sqrt)
                                                  : ParametricVarianceIn<double>(a, q_sqrt);
}

// Σ_p (|m_p|² + |R_p|² - M) / 2 - Σ log |diag R_p|.
Var KlDivergence(Var q_mu, Var q_sqrt) {
  const Index order = q_mu.rows();
  const double sharing = static_cast<double>(q_mu.cols()) / q_sqrt.rows();
  double spread = 0.5 * (q_sqrt.value().squaredNorm() - order * q_sqrt.rows());
  for (Index i = 1; i <= order; ++i) {
    spread -= q_sqrt.value().col(TriangleSize(i) - 1).array().abs().log().sum();
  }
  return RecordOp(Scalar(0.5 * q_mu.value().squaredNorm() + sharing * spread), {q_mu, q_sqrt},
                  [=](Matrix& d, const Matrix&) {
                    q_mu.AddGradient(d(0, 0) * q_mu.value());
                    q_sqrt.AddGradient(d(0, 0) * sharing * q_sqrt.value());
                    for (Index i = 1; i <= order; ++i) {
                      const Index diagonal = TriangleSize(i) - 1;
                      q_sqrt.gradient().col(diagonal) -=
                          d(0, 0) * sharing * q_sqrt.value().col(diagonal).cwiseInverse();
                    }
                  });
}

Moments Condition(Var a, Var k_ff, Var q_mu, Var q_sqrt) {
  return {Product(a, q_mu), k_ff - SquaredNorms(a), ParametricVariance(a, q_sqrt)};
}

}  // namespace farpoint
