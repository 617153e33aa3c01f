#include "model/gp/pooling.h"

#include <memory>
#include <vector>

#include "model/gp/ops.h"

namespace farpoint {
namespace {

// Both kernels side by side, N x (M + 1), one image at a time so that its patches stay in cache.
template <typename T>
class Pooling {
 public:
  using Simd = simd::Kernels<T>;

  Pooling(Var patches, Var z, Var weights)
      : patches_(patches), z_(z), weights_(weights), w_(weights.value().cast<T>()) {}

  Matrix Forward() {
    const simd::Packed<T> z(Transposed(z_.value()));
    Matrix pooled(patches_.rows() / w_.cols(), z_.rows() + 1);
    for (Index i = 0; i < pooled.rows(); ++i) {
      const MatrixOf<T> x = Image(i);
      MatrixOf<T>& cross = cross_.emplace_back(x.rows(), z_.rows());
      MatrixOf<T>& self = self_.emplace_back(x.rows(), x.rows());
      Simd::SquaredDistances(ViewOf(x), z, Into(cross));
      Simd::SquaredDistances(ViewOf(x), simd::Packed<T>(Transposed(x)), Into(self));
      Simd::Exp(Values(cross), -0.5, 1);
      Simd::Exp(Values(self), -0.5, 1);
      pooled.row(i) << Weighted(cross).template cast<double>(),
          Weighted(self).cwiseProduct(w_).sum();
    }
    return pooled;
  }

  // With G = dK ∘ K, the gradient at patch p is Σ_m G_pm (z_m - x_p), and likewise among patches.
  void Backward(const Matrix& d) {
    const Index order = z_.rows(), count = w_.cols();
    const simd::Packed<T> z(ViewOf(z_.value()));
    Matrix d_patches(patches_.rows(), patches_.cols());
    MatrixOf<T> d_z, z_weights = MatrixOf<T>::Zero(1, order), d_w = MatrixOf<T>::Zero(count, 1);
    for (Index i = 0; i < d.rows(); ++i) {
      const MatrixOf<T> x = Image(i), d_cross = d.row(i).head(order).cast<T>();
      MatrixOf<T>&g = cross_[i], &own = self_[i];
      g.array().rowwise() *= d_cross.row(0).array();
      own.array().rowwise() *= static_cast<T>(2 * d(i, order)) * w_.row(0).array();
      const MatrixOf<T> sums = g.rowwise().sum() + own.rowwise().sum();
      d_w += sums;
      z_weights += Weighted(g);
      own.diagonal() -= sums;
      for (Index p = 0; p < count; ++p) {
        g.row(p) *= w_(0, p);
        own.row(p) *= w_(0, p);
      }
      MatrixOf<T> d_x = Product(ViewOf(own), ViewOf(x));
      Simd::Multiply(ViewOf(g), z, Into(d_x), {.add = true});
      d_patches.middleRows(i * count, count) = d_x.template cast<double>();
      AddProduct(Transposed(g), ViewOf(x), d_z);
    }
    patches_.AddGradient(std::move(d_patches));
    z_.AddGradient(d_z.template cast<double>() -
                   z_weights.row(0).template cast<double>().asDiagonal() * z_.value());
    weights_.AddGradient(d_w.transpose().template cast<double>());
  }

 private:
  MatrixOf<T> Image(Index i) const {
    return patches_.value().middleRows(i * w_.cols(), w_.cols()).template cast<T>();
  }
  MatrixOf<T> Weighted(const MatrixOf<T>& rows) const { return Product(ViewOf(w_), ViewOf(rows)); }

  Var patches_, z_, weights_;
  MatrixOf<T> w_;
  std::vector<MatrixOf<T>> cross_, self_;
};

template <typename T>
Var PoolIn(Var patches, Var z, Var weights) {
  const auto pooling = std::make_shared<Pooling<T>>(patches, z, weights);
  return RecordOp(pooling->Forward(), {patches, z, weights},
                  [pooling](Matrix& d, const Matrix&) { pooling->Backward(d); });
}

}  // namespace

PooledKernels Pool(Var patches, Var z, Var weights) {
  const Var both = z.tape().mode() == Tape::Mode::kTraining ? PoolIn<float>(patches, z, weights)
                                                            : PoolIn<double>(patches, z, weights);
  return {Columns(both, 0, z.rows()), Columns(both, z.rows(), 1)};
}

}  // namespace farpoint
