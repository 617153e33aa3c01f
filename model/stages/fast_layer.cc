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

// mean = k(x, Z) α, with α = L⁻ᵀ m computed here in float64. The equal form aᵀ m sums large terms
// of opposite sign, and loses digits in float32. The entries of a = L⁻¹ k(Z, x) are stored in
// reverse, so that the last, partly filled panel holds the short columns of the triangle L⁻ᵀ.
absl::StatusOr<FastLayer> FastLayer::Create(const v1::Layer& stored, FastOptions options) {
  const Layer layer(stored);
  FastLayer fast;
  const Index num_inducing = layer.q_mu.raw.rows(), outputs = layer.q_mu.raw.cols();
  fast.num_inducing_ = num_inducing;
  fast.outputs_ = outputs;
  fast.hybrid_ = layer.hybrid();
  fast.variance_ = stored.kernel_variance();
  for (const double length : stored.lengthscales().values()) {
    fast.inverse_lengthscales_.push_back(static_cast<float>(1 / length));
  }
  for (size_t path = 0; path < (layer.hybrid() ? options.samples : 1); ++path) {
    Tape tape(Tape::Mode::kValues);
    const Matrix& z = layer.InducingFeatures(tape, Draws(path)).value();
    FARPOINT_ASSIGN_OR_RETURN(const Matrix inverse,
                              InverseCholesky(Rbf(z, z, stored.kernel_variance()), layer.jitter));
    Matrix transform(num_inducing, outputs + num_inducing);
    transform << Product(Transposed(inverse), ViewOf(layer.q_mu.raw)),
        inverse.transpose().rowwise().reverse();
    transform *= stored.kernel_variance();
    fast.paths_.push_back(
        {simd::Packed<float>(Transposed(z)), simd::Packed<float>(ViewOf(transform))});
    if (!options.float64) continue;
    fast.float64_paths_.push_back(
        {simd::Packed<double>(Transposed(z)), simd::Packed<double>(ViewOf(transform))});
  }
  for (Index g = 0; g < layer.q_sqrt.raw.rows(); ++g) {
    Matrix root = Matrix::Zero(outputs + num_inducing, num_inducing);
    root.bottomRows(num_inducing) =
        UnpackTriangle<double>(&layer.q_sqrt.raw(g, 0), num_inducing).colwise().reverse();
    fast.q_sqrt_.emplace_back(ViewOf(root));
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
  const Floats kernel = scratch.kernel.Padded(features.rows, num_inducing_);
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
  const Floats a = scratch.whitened.Padded(rows, outputs_ + num_inducing_);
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

FastMoments FastLayer::Float64At(ConstFloats features, size_t paths, LayerScratch& scratch) const {
  using Doubles = simd::Kernels<double>;
  const size_t block = features.rows / paths_.size();
  const Floats a = scratch.whitened.Shape(features.rows, outputs_ + num_inducing_);
  const Floats h = scratch.nonparametric.Shape(features.rows, 1);
  const simd::View<double> x = scratch.float64_features.Shape(block, features.columns);
  const simd::View<double> kernel = scratch.float64_kernel.Padded(block, num_inducing_);
  const simd::View<double> product = scratch.float64_product.Shape(block, a.columns);
  const simd::View<double> norms = scratch.float64_norms.Shape(block, 1);
  for (size_t s = 0; s < paths_.size(); ++s) {
    std::ranges::copy(Values(features.Rows(s * block, block)), x.data);
    Doubles::SquaredDistances(x, float64_paths_[s].inducing, kernel);
    Doubles::Exp(Values(kernel), -0.5, 1);
    Doubles::Multiply(kernel, float64_paths_[s].transform, product);
    Doubles::SquaredNorms(product.Columns(outputs_, num_inducing_), norms);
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
  const Floats g = scratch.parametric.Shape(rows, q_sqrt_.size());
  const Floats projected = scratch.projected.Padded(rows, num_inducing_);
  for (size_t p = 0; p < q_sqrt_.size(); ++p) {
    Simd::Multiply(a, q_sqrt_[p], projected);
    Simd::SquaredNorms(projected, g.Columns(p, 1));
  }
  return {paths,
          mean,
          {h.data, rows, outputs_, 1, 0},
          {g.data, rows, outputs_, g.columns, g.columns > 1 ? size_t{1} : 0}};
}

FastMoments FastLayer::At(ConstFloats features, size_t paths, LayerScratch& scratch) const {
  static constexpr float kOne = 1;
  if (!float64_paths_.empty()) return Float64At(features, paths, scratch);
  return Condition(Correlations(features, scratch), {&kOne, features.rows, 1, 0}, paths, scratch);
}

}  // namespace farpoint
