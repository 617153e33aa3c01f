#pragma once

#include <array>
#include <memory>
#include <vector>

#include "model/gp/matrix.h"
#include "model/stages/fast_stage.h"
#include "model/store/validate.h"

namespace farpoint {

// A model's stages in float32, run along all of its noise paths at once.
class FastNetwork {
 public:
  struct Scratch {
    simd::Buffer<float> input;
    std::array<StageScratch, kMaxStages> stages;
    std::array<FastMoments, kMaxStages> moments;
  };

  static absl::StatusOr<FastNetwork> Create(const v1::Model& model);

  // How many rows to pass at once: enough to fill the registers, few enough to stay in cache.
  size_t tile_rows() const { return tile_rows_; }

  // Each stage's moments for N x D standardised inputs. They live in `scratch`.
  std::span<const FastMoments> Forward(simd::View<const double> inputs, Scratch& scratch) const;

 private:
  FastSignal Sample(const FastMoments& moments, const std::vector<float>& noise,
                    StageScratch& scratch) const;

  void AddLinearMean(simd::View<const double> inputs, Floats mean) const;

  Matrix linear_mean_;  // P x (D + 1), or empty.
  size_t samples_ = 1, tile_rows_ = 1;
  std::vector<std::unique_ptr<const FastStage>> stages_;
  std::vector<std::vector<float>> noise_;  // For each stage, S x its values for one input row.
};

// One output of one row, over the paths.
struct PathAverage {
  double mean = 0, nonparametric = 0, parametric = 0;
  double propagated = 0;  // The variance of the paths' means.
};

PathAverage AverageOverPaths(const FastMoments& moments, size_t row, size_t output);

}  // namespace farpoint
