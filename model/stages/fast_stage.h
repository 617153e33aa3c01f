#pragma once

#include <memory>

#include "model/stages/fast_layer.h"

namespace farpoint {

struct StageScratch {
  LayerScratch layer;
  simd::Packed<float> packed;
  simd::Buffer<float> patches, pooled, self;            // Convolutional stages.
  simd::Buffer<float> mean, nonparametric, parametric;  // Mahalanobis stages.
  simd::Buffer<float> sample, sample_mean, deviation;   // The signal for the next stage.
};

// The SIMD form of a Stage.
class FastStage {
 public:
  static absl::StatusOr<std::unique_ptr<const FastStage>> Create(const v1::Stage& stored,
                                                                 FastOptions options);
  virtual ~FastStage() = default;

  // `input` is the model's own, without paths. The result lives in `scratch`.
  virtual FastMoments Forward(ConstFloats input, const FastSignal& below,
                              StageScratch& scratch) const = 0;
};

}  // namespace farpoint
