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
  Matrix& gradient = x.FullGradient();
  for (Index i = 0; i < x.rows(); ++i)
    gradient.row(i) += sums.row(i).head(z.cols()) - sums(i, z.cols()) * x.value().row(i);
  return sums.col(z.cols()).sum();
}

// A = K_fu Wᵀ gives dK_fu = dA W, and dAᵀ A for the factor.
template <typename T>
void AddWhitenGradient(const MatrixOf<T>& d, const MatrixOf<T>& a, Var k_fu, Var factor) {
  const MatrixOf<T> inverse = factor.value().cast<T>();
  k_fu.AddGradient(Product(ViewOf(d), ViewOf(inverse)).template cast<double>());
  MatrixOf<T> lower;
  AddProduct(Transposed(d), ViewOf(a), lower, /*lower=*/true);
  factor.AddGradient(lower.template cast<double>());
}

// The columns [A m, |a|², |T_1|², ...], with T_g = A R_g. The gradient dT_g = 2 dg_g ∘ T_g adds
// dT_g R_gᵀ to dA, and gives dR_g = Aᵀ dT_g. Only A itself needs float64: h is a small difference.
template <typename T>
Var ConditionIn(Var k_fu, Var factor, Var q_mu, Var q_sqrt) {
  struct Saved {
    MatrixOf<T> a;
    std::vector<MatrixOf<T>> q_sqrt, projections;
  };
  const Matrix a = Product(ViewOf(k_fu.value()), Transposed(factor.value()));
  const auto saved = std::make_shared<Saved>(Saved{a.cast<T>()});
  MatrixOf<T> variances(a.rows(), q_sqrt.rows());
  for (Index g = 0; g < q_sqrt.rows(); ++g) {
    saved->q_sqrt.push_back(UnpackTriangle<T>(&q_sqrt.value()(g, 0), a.cols()));
    saved->projections.push_back(Product(ViewOf(saved->a), ViewOf(saved->q_sqrt[g])));
    simd::Kernels<T>::SquaredNorms(ViewOf(saved->projections[g]), Into(variances).Columns(g, 1));
  }
  const Index outputs = q_mu.cols();
  Matrix columns(a.rows(), outputs + 1 + q_sqrt.rows());
  columns.leftCols(outputs) = Product(a, q_mu.value());
  simd::Kernels<double>::SquaredNorms(ViewOf(a), Into(columns).Columns(outputs, 1));
  columns.rightCols(q_sqrt.rows()) = variances.template cast<double>();

  const auto backward = [=](Matrix& d, const Matrix&) {
    const auto stretch = [&](MatrixOf<T>& matrix, Index column) {
      for (Index i = 0; i < d.rows(); ++i) matrix.row(i) *= static_cast<T>(2 * d(i, column));
    };
    const MatrixOf<T> d_mean = d.leftCols(outputs).cast<T>(), means = q_mu.value().cast<T>();
    MatrixOf<T> d_a = saved->a;
    stretch(d_a, outputs);
    AddProduct(ViewOf(d_mean), Transposed(means), d_a);
    q_mu.AddGradient(
        Product(Transposed(d_mean), ViewOf(saved->a)).transpose().template cast<double>());
    Matrix d_roots(q_sqrt.rows(), q_sqrt.cols());
    for (Index g = 0; g < q_sqrt.rows(); ++g) {
      MatrixOf<T>& d_t = saved->projections[g];
      stretch(d_t, outputs + 1 + g);
      AddProduct(ViewOf(d_t), Transposed(saved->q_sqrt[g]), d_a);
      MatrixOf<T> d_root;
      AddProduct(Transposed(saved->a), ViewOf(d_t), d_root, /*lower=*/true);
      PackTriangle(d_root, &d_roots(g, 0));
    }
    q_sqrt.AddGradient(std::move(d_roots));
    AddWhitenGradient(d_a, saved->a, k_fu, factor);
  };
  return RecordOp(std::move(columns), {k_fu, factor, q_mu, q_sqrt}, backward);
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

// With Φ the lower triangle of dAᵀ A and half of its diagonal, dK_uu = -Wᵀ Φ W, but for a skew part
// that no symmetric change of K_uu meets (Murray, 2016).
Var InverseFactor(Var k_uu, double jitter) {
  absl::StatusOr<Matrix> factor = InverseCholesky(k_uu.value(), jitter);
  if (!factor.ok()) {
    k_uu.tape().Fail(factor.status());
    return k_uu;
  }
  return RecordOp(*std::move(factor), {k_uu}, [k_uu, jitter](Matrix& d, const Matrix& inverse) {
    for (Index i = 0; i < d.rows(); ++i) {
      d.row(i).head(i) *= -1;
      d(i, i) *= -0.5;
      d.row(i).tail(d.cols() - i - 1).setZero();
    }
    Matrix half;
    AddProduct(ViewOf(d), ViewOf(inverse), half, /*lower=*/true);
    Matrix d_k = Product(Transposed(inverse), ViewOf(half));
    d_k.diagonal().array() += jitter * d_k.diagonal().mean();  // Jitter follows the diagonal.
    k_uu.AddGradient(std::move(d_k));
  });
}

Var Whiten(Var k_fu, Var factor) {
  return RecordOp(Product(ViewOf(k_fu.value()), Transposed(factor.value())), {k_fu, factor},
                  [=](Matrix& d, const Matrix& a) { AddWhitenGradient(d, a, k_fu, factor); });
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

Moments Condition(Var k_fu, Var k_ff, Var factor, Var q_mu, Var q_sqrt) {
  const Var all = factor.tape().mode() == Tape::Mode::kTraining
                      ? ConditionIn<float>(k_fu, factor, q_mu, q_sqrt)
                      : ConditionIn<double>(k_fu, factor, q_mu, q_sqrt);
  const Index outputs = q_mu.cols();
  return {Columns(all, 0, outputs), k_ff - Columns(all, outputs, 1),
          Columns(all, outputs + 1, q_sqrt.rows())};
}

}  // namespace farpoint
