#include "model/predict/fast_layer.h"

#include <algorithm>

#include "model/gp/cholesky.h"
#include "model/stages/layer.h"

namespace farpoint {
namespace {

using Simd = simd::Kernels<float>;

// Float32 cannot resolve less of k(x, x), and the entropy needs a positive variance.
constexpr double kLeastShare = 1e-7;

}  // namespace

// The entries of a are kept in reverse order. That puts the ragged last panel of L⁻ᵀ where the
// triangle is short.
absl::StatusOr<FastLayer> FastLayer::Create(const v1::Layer& stored, FastOptions options) {
  const Layer layer(stored);
  FastLayer fast;
  fast.hybrid_ = layer.hybrid();
  fast.variance_ = stored.kernel_variance();
  for (const double length : stored.lengthscales().values()) {
    fast.inverse_lengthscales_.push_back(static_cast<float>(1 / length));
  }
  for (size_t path = 0; path < (layer.hybrid() ? options.samples : 1); ++path) {
    Tape tape(Tape::Mode::kValues);
    const Matrix& z = layer.InducingFeatures(tape, Noise(path)).value();
    FARPOINT_ASSIGN_OR_RETURN(const Matrix inverse,
                              InverseCholesky(Rbf(z, z, stored.kernel_variance()), layer.jitter));
    const Matrix whitening = stored.kernel_variance() * inverse.colwise().reverse();
    const Matrix weights =
        stored.kernel_variance() * Product(Transposed(inverse), ViewOf(layer.means.raw));
    fast.paths_.emplace_back(Transposed(z), Transposed(whitening), ViewOf(weights));
    if (options.wide)
      fast.wide_paths_.emplace_back(Transposed(z), Transposed(whitening), ViewOf(weights));
  }
  for (Index g = 0; g < layer.roots.raw.rows(); ++g) {
    const Matrix root = UnpackTriangle<double>(&layer.roots.raw(g, 0), layer.means.raw.rows());
    fast.roots_.emplace_back(ViewOf(Matrix(root.colwise().reverse())));
  }
  return fast;
}

ConstFloats FastLayer::Features(const FastSignal& signal, LayerScratch& scratch) const {
  if (inverse_lengthscales_.empty()) return signal.sample;
  const size_t width = inverse_lengthscales_.size();
  const Floats features = scratch.features.Shape(signal.sample.rows, (hybrid_ ? 3 : 1) * width);
  for (size_t i = 0; i < features.rows; ++i) {
    float* row = features.Row(i);
    for (size_t j = 0; j < width; ++j) {
      const float inverse = inverse_lengthscales_[j];
      row[j] = signal.sample.Row(i)[j] * inverse;
      if (!hybrid_) continue;
      row[width + j] = signal.mean.Row(i)[j] * inverse;
      row[2 * width + j] = signal.deviation.Row(i)[j] * inverse;
    }
  }
  return features;
}

Floats FastLayer::Correlations(ConstFloats features, LayerScratch& scratch) const {
  const Floats kernel = scratch.kernel.Padded(features.rows, paths_[0].weights.rows());
  const size_t rows = features.rows / paths_.size();
  for (size_t s = 0; s < paths_.size(); ++s) {
    const Floats block = kernel.Rows(s * rows, rows);
    Simd::SquaredDistances(features.Rows(s * rows, rows), paths_[s].inducing, block);
    Simd::Exp(Values(block), -0.5F, 1);
  }
  return kernel;
}

FastMoments FastLayer::Condition(ConstFloats correlations, ConstFloats self, size_t paths,
                                 LayerScratch& scratch) const {
  const size_t rows = correlations.rows, block = rows / paths_.size();
  const size_t order = paths_[0].weights.rows(), outputs = paths_[0].weights.columns();
  const Floats a = scratch.whitened.Padded(rows, order), mean = scratch.mean.Padded(rows, outputs);
  for (size_t s = 0; s < paths_.size(); ++s) {
    const ConstFloats own = correlations.Rows(s * block, block);
    Simd::Multiply(own, paths_[s].whitening, a.Rows(s * block, block));
    Simd::Multiply(own, paths_[s].weights, mean.Rows(s * block, block));
  }

  const Floats h = scratch.nonparametric.Shape(rows, 1);
  Simd::SquaredNorms(a, h);
  for (size_t i = 0; i < rows; ++i) {
    h(i, 0) =
        static_cast<float>(std::max(variance_ * self(i, 0) - h(i, 0), kLeastShare * variance_));
  }
  return Complete(a, mean, h, paths, scratch);
}

FastMoments FastLayer::WideAt(ConstFloats features, size_t paths, LayerScratch& scratch) const {
  using Wide = simd::Kernels<double>;
  const size_t rows = features.rows, block = rows / paths_.size();
  const size_t order = paths_[0].weights.rows(), outputs = paths_[0].weights.columns();
  const Floats a = scratch.whitened.Padded(rows, order), mean = scratch.mean.Padded(rows, outputs);
  const Floats h = scratch.nonparametric.Shape(rows, 1);
  const simd::View<double> x = scratch.wide_features.Shape(block, features.columns);
  const simd::View<double> kernel = scratch.wide_kernel.Padded(block, order);
  const simd::View<double> norms = scratch.wide_norms.Shape(block, 1);
  const auto narrow_product = [&](const simd::Packed<double>& right, Floats out) {
    const simd::View<double> product = scratch.wide_product.Shape(block, out.columns);
    std::ranges::fill(Values(product), 0);  // Float32 pads further.
    Wide::Multiply(kernel, right, product);
    std::ranges::copy(Values(product), out.data);
    return product;
  };
  for (size_t s = 0; s < paths_.size(); ++s) {
    const Path<double>& path = wide_paths_[s];
    std::ranges::copy(Values(features.Rows(s * block, block)), x.data);
    Wide::SquaredDistances(x, path.inducing, kernel);
    Wide::Exp(Values(kernel), -0.5, 1);
    narrow_product(path.weights, mean.Rows(s * block, block));
    Wide::SquaredNorms(narrow_product(path.whitening, a.Rows(s * block, block)), norms);
    for (size_t i = 0; i < block; ++i) {
      h(s * block + i, 0) = static_cast<float>(std::max(variance_ - norms(i, 0), 0.0));
    }
  }
  return Complete(a, mean, h, paths, scratch);
}

FastMoments FastLayer::Complete(ConstFloats a, Floats mean, Floats h, size_t paths,
                                LayerScratch& scratch) const {
  const size_t rows = a.rows, order = paths_[0].weights.rows(),
               outputs = paths_[0].weights.columns();
  const Floats g = scratch.parametric.Shape(rows, roots_.size());
  const Floats projected = scratch.projected.Padded(rows, order);
  for (size_t p = 0; p < roots_.size(); ++p) {
    Simd::Multiply(a, roots_[p], projected);
    Simd::SquaredNorms(projected, g.Columns(p, 1));
  }
  return {paths,
          mean.Columns(0, outputs),
          {h.data, rows, outputs, 1, 0},
          {g.data, rows, outputs, g.columns, g.columns > 1 ? size_t{1} : 0}};
}

FastMoments FastLayer::At(ConstFloats features, size_t paths, LayerScratch& scratch) const {
  static constexpr float kOne = 1;
  if (!wide_paths_.empty()) return WideAt(features, paths, scratch);
  return Condition(Correlations(features, scratch), {&kOne, features.rows, 1, 0}, paths, scratch);
}

}  // namespace farpoint
