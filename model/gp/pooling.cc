#include "model/gp/pooling.h"

#include <vector>

namespace farpoint {

Var Pool(Var x, Var weights) {
  const Index patches = weights.cols(), images = x.rows() / patches;
  Matrix pooled = Matrix::Zero(images, x.cols());
  for (Index i = 0; i < x.rows(); ++i) {
    pooled.row(i / patches) += weights.value()(0, i % patches) * x.value().row(i);
  }
  return Record(std::move(pooled), {x, weights}, [=](Matrix& d, const Matrix&) {
    Matrix d_x(x.rows(), x.cols()), d_weights = Matrix::Zero(1, patches);
    for (Index i = 0; i < x.rows(); ++i) {
      d_x.row(i) = weights.value()(0, i % patches) * d.row(i / patches);
      d_weights(0, i % patches) += d.row(i / patches).dot(x.value().row(i));
    }
    x.AddGradient(std::move(d_x));
    weights.AddGradient(std::move(d_weights));
  });
}

// With G = w wᵀ ∘ K, the gradient at patch p is 2 Σ_q G_pq (x_q - x_p), and at the weights 2 K w.
Var PooledSelfKernel(Var x, Var weights) {
  const Index patches = weights.cols(), images = x.rows() / patches;
  const Eigen::VectorXd w = weights.value().transpose();
  std::vector<Matrix> kernels;
  Matrix sums(images, 1);
  for (Index i = 0; i < images; ++i) {
    const Matrix own = x.value().middleRows(i * patches, patches);
    kernels.push_back(Rbf(own, own, 1));
    sums(i, 0) = w.dot(kernels[i].lazyProduct(w));
  }
  return Record(
      std::move(sums), {x, weights}, [=, kernels = std::move(kernels)](Matrix& d, const Matrix&) {
        if (x.gradient().size() == 0) x.gradient().setZero(x.rows(), x.cols());
        for (Index i = 0; i < images; ++i) {
          const Eigen::VectorXd d_w = 2 * d(i, 0) * kernels[i].lazyProduct(w);
          weights.AddGradient(d_w.transpose());
          Matrix g = 2 * d(i, 0) * w.asDiagonal() * kernels[i] * w.asDiagonal();
          g.diagonal() -= w.cwiseProduct(d_w);
          simd::Kernels<double>::Multiply(
              ViewOf(g), simd::Packed<double>(ViewOf(x.value()).Rows(i * patches, patches)),
              Into(x.gradient()).Rows(i * patches, patches), {.add = true});
        }
      });
}

}  // namespace farpoint
