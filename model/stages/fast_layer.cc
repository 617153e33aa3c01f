#include "model/stages/fast_layer.h"

#include <algorithm>
#include <utility>

#include "model/gp/cholesky.h"
#include "model/stages/layer.h"

namespace farpoint {
namespace {

using Simd = simd::Kernels<float>;

// Float32 cannot resolve less of k(x, x), and the entropy needs a positive variance.
constexpr double kLeastShare = 1e-7;

}  // namespace

// The mean has weights of its own, whose terms cancel in float64 here; by way of a they would in
// float32. The entries of a are reversed, so that the ragged last panel is where the triangle is
// short.
absl::StatusOr<FastLayer> FastLayer::Create(const v1::Layer& stored, FastOptions options) {
  const Layer layer(stored);
  FastLayer fast;
  const Index order = layer.means.raw.rows(), outputs = layer.means.raw.cols();
  fast.order_ = order;
  fast.outputs_ = outputs;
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
    Matrix transform(order, outputs + order);
    transform << Product(Transposed(inverse), ViewOf(layer.means.raw)),
        inverse.transpose().rowwise().reverse();
    transform *= stored.kernel_variance();
    fast.paths_.push_back(
        {simd::Packed<float>(Transposed(z)), simd::Packed<float>(ViewOf(transform))});
    if (!options.wide) continue;
    fast.wide_paths_.push_back(
        {simd::Packed<double>(Transposed(z)), simd::Packed<double>(ViewOf(transform))});
  }
  for (Index g = 0; g < layer.roots.raw.rows(); ++g) {
    Matrix root = Matrix::Zero(outputs + order, order);
    root.bottomRows(order) =
        UnpackTriangle<double>(&layer.roots.raw(g, 0), order).colwise().reverse();
    fast.roots_.emplace_back(ViewOf(root));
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
  const Floats kernel = scratch.kernel.Padded(features.rows, order_);
  const size_t rows = features.rows / paths_.size();
  for (size_t s = 0; s < paths_.size(); ++s) {
    const Floats block = kernel.Rows(s * rows, rows);
    Simd::SquaredDistances(features.Rows(s * rows, rows), paths_[s].inducing, block);
    Simd::Exp(Values(block), -0.5F, 1);
  }
  return kernel;
}

Floats FastLayer::TakeMeans(Floats rows, LayerScratch& scratch) const {
  const Floats mean = scratch.mean.Padded(rows.rows, outputs_);
  for (size_t i = 0; i < rows.rows; ++i) {
    for (size_t p = 0; p < outputs_; ++p) mean.Row(i)[p] = std::exchange(rows.Row(i)[p], 0);
  }
  return mean.Columns(0, outputs_);
}

FastMoments FastLayer::Condition(ConstFloats correlations, ConstFloats self, size_t paths,
                                 LayerScratch& scratch) const {
  const size_t rows = correlations.rows, block = rows / paths_.size();
  const Floats a = scratch.whitened.Padded(rows, outputs_ + order_);
  for (size_t s = 0; s < paths_.size(); ++s) {
    Simd::Multiply(correlations.Rows(s * block, block), paths_[s].transform,
                   a.Rows(s * block, block));
  }
  const Floats mean = TakeMeans(a, scratch), h = scratch.nonparametric.Shape(rows, 1);
  Simd::SquaredNorms(a, h);
  for (size_t i = 0; i < rows; ++i) {
    h(i, 0) =
        static_cast<float>(std::max(variance_ * self(i, 0) - h(i, 0), kLeastShare * variance_));
  }
  return Complete(a, mean, h, paths, scratch);
}

FastMoments FastLayer::WideAt(ConstFloats features, size_t paths, LayerScratch& scratch) const {
  using Wide = simd::Kernels<double>;
  const size_t block = features.rows / paths_.size();
  const Floats a = scratch.whitened.Shape(features.rows, outputs_ + order_);
  const Floats h = scratch.nonparametric.Shape(features.rows, 1);
  const simd::View<double> x = scratch.wide_features.Shape(block, features.columns);
  const simd::View<double> kernel = scratch.wide_kernel.Padded(block, order_);
  const simd::View<double> product = scratch.wide_product.Shape(block, a.columns);
  const simd::View<double> norms = scratch.wide_norms.Shape(block, 1);
  for (size_t s = 0; s < paths_.size(); ++s) {
    std::ranges::copy(Values(features.Rows(s * block, block)), x.data);
    Wide::SquaredDistances(x, wide_paths_[s].inducing, kernel);
    Wide::Exp(Values(kernel), -0.5, 1);
    Wide::Multiply(kernel, wide_paths_[s].transform, product);
    Wide::SquaredNorms(product.Columns(outputs_, order_), norms);
    std::ranges::copy(Values(product), a.Row(s * block));
    for (size_t i = 0; i < block; ++i) {
      h(s * block + i, 0) = static_cast<float>(std::max(variance_ - norms(i, 0), 0.0));
    }
  }
  return Complete(a, TakeMeans(a, scratch), h, paths, scratch);
}

FastMoments FastLayer::Complete(ConstFloats a, Floats mean, Floats h, size_t paths,
                                LayerScratch& scratch) const {
  const size_t rows = a.rows;
  const Floats g = scratch.parametric.Shape(rows, roots_.size());
  const Floats projected = scratch.projected.Padded(rows, order_);
  for (size_t p = 0; p < roots_.size(); ++p) {
    Simd::Multiply(a, roots_[p], projected);
    Simd::SquaredNorms(projected, g.Columns(p, 1));
  }
  return {paths,
          mean,
          {h.data, rows, outputs_, 1, 0},
          {g.data, rows, outputs_, g.columns, g.columns > 1 ? size_t{1} : 0}};
}

FastMoments FastLayer::At(ConstFloats features, size_t paths, LayerScratch& scratch) const {
  static constexpr float kOne = 1;
  if (!wide_paths_.empty()) return WideAt(features, paths, scratch);
  return Condition(Correlations(features, scratch), {&kOne, features.rows, 1, 0}, paths, scratch);
}

}  // namespace farpoint
