// The sparse layer in float32. Matrices hold one block of rows for each noise path, path by path.
#pragma once

#include <vector>

#include "farpoint/status.h"
#include "farpoint/v1/model.pb.h"
#include "model/simd/packed.h"

namespace farpoint {

using Floats = simd::View<float>;
using ConstFloats = simd::View<const float>;

// What a stage hands to the next. The model's own input has one path, and only a sample.
struct FastSignal {
  size_t paths = 1;
  ConstFloats sample, mean, deviation;
};

// Three matrices of one shape; a variance that the outputs share has a column stride of 0.
struct FastMoments {
  size_t paths = 1;
  Floats mean, nonparametric, parametric;
};

struct LayerScratch {
  simd::Buffer<float> features, kernel, whitened, projected, mean, nonparametric, parametric;
  simd::Buffer<double> float64_features, float64_kernel, float64_product, float64_norms;
};

// With `float64`, FastLayer::At takes the mean and h in float64.
struct FastOptions {
  size_t samples;
  bool float64;
};

class FastLayer {
 public:
  // Factors K_uu in float64, for each path if the kernel is hybrid.
  static absl::StatusOr<FastLayer> Create(const v1::Layer& stored, FastOptions options);

  // φ, as Layer::Features gives it.
  ConstFloats Features(const FastSignal& signal, LayerScratch& scratch) const;
  // k(x, Z) / σ², padded.
  Floats Correlations(ConstFloats features, LayerScratch& scratch) const;
  // The moments, given those correlations and k(x, x) / σ² for each row.
  FastMoments Condition(ConstFloats correlations, ConstFloats self, size_t paths,
                        LayerScratch& scratch) const;
  // The moments under the plain RBF kernel.
  FastMoments At(ConstFloats features, size_t paths, LayerScratch& scratch) const;

 private:
  template <typename T>
  struct Path {
    simd::Packed<T> inducing;   // features x M
    simd::Packed<T> transform;  // M x (P + M): σ² L⁻ᵀ [m, I], which gives the mean and then a
  };

  FastMoments Float64At(ConstFloats features, size_t paths, LayerScratch& scratch) const;
  // Takes the means out of rows [mean, a], leaving zeros.
  Floats TakeMeans(Floats rows, LayerScratch& scratch) const;
  // Adds g to the other moments.
  FastMoments Complete(ConstFloats a, Floats mean, Floats h, size_t paths,
                       LayerScratch& scratch) const;

  size_t num_inducing_ = 0, outputs_ = 0;  // M and P
  bool hybrid_ = false;
  double variance_ = 0;
  std::vector<float> inverse_lengthscales_;
  std::vector<Path<float>> paths_;           // One for all, unless the kernel is hybrid.
  std::vector<Path<double>> float64_paths_;  // The same, if float64.
  std::vector<simd::Packed<float>> q_sqrt_;  // (P + M) x M, with zero rows against the means
};

}  // namespace farpoint
