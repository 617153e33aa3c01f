#include "model/stages/fast_stage.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "model/gp/tensors.h"
#include "model/simd/kernels.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

using Simd = simd::Kernels<float>;

// The layer's mean is padded, so whole panels can be added to it; nothing reads the padding.
void AddLinearMean(ConstFloats inputs, const simd::Packed<float>& weights, Floats mean) {
  mean.columns = mean.row_stride;
  Simd::Multiply(inputs, weights, mean, {.add = true});
}

class FastDense : public FastStage {
 public:
  FastDense(const v1::DenseStage& stored, FastLayer layer)
      : layer_(std::move(layer)), linear_mean_(ViewOf(stored.linear_mean())) {}

  FastMoments Forward(ConstFloats, const FastSignal& below, StageScratch& scratch) const override {
    const FastMoments moments =
        layer_.At(layer_.Features(below, scratch.layer), below.paths, scratch.layer);
    if (linear_mean_.rows() > 0) AddLinearMean(below.sample, linear_mean_, moments.mean);
    return moments;
  }

 private:
  FastLayer layer_;
  simd::Packed<float> linear_mean_;
};

class FastMahalanobis : public FastStage {
 public:
  FastMahalanobis(const v1::MahalanobisStage& stored, std::vector<FastLayer> rows)
      : rows_(std::move(rows)),
        constant_(stored.constant().values().begin(), stored.constant().values().end()) {
    constant_.resize(rows_.size() * stored.rows(0).posterior_means().columns());
  }

  FastMoments Forward(ConstFloats input, const FastSignal& below,
                      StageScratch& scratch) const override {
    const size_t count = below.sample.rows, inputs = input.columns;
    const FastMoments latent{below.paths, scratch.mean.Shape(count, rows_.size()),
                             scratch.nonparametric.Shape(count, rows_.size()),
                             scratch.parametric.Shape(count, rows_.size())};
    const Floats norms = scratch.self.Shape(input.rows, 1);
    Simd::SquaredNorms(input, norms);
    for (size_t q = 0; q < rows_.size(); ++q) {
      const FastMoments entries =
          rows_[q].At(rows_[q].Features(below, scratch.layer), below.paths, scratch.layer);
      const float* constant = &constant_[q * (inputs + 1)];
      for (size_t i = 0; i < count; ++i) {
        const size_t row = i % input.rows;
        const float *x = input.Row(row), *w = entries.mean.Row(i);
        float sum = w[inputs] + constant[inputs];
        for (size_t d = 0; d < inputs; ++d) sum += x[d] * (w[d] + constant[d]);
        latent.mean(i, q) = sum;
        latent.nonparametric(i, q) = (norms(row, 0) + 1) * entries.nonparametric(i, 0);
        latent.parametric(i, q) = (norms(row, 0) + 1) * entries.parametric(i, 0);
      }
    }
    return latent;
  }

 private:
  std::vector<FastLayer> rows_;
  std::vector<float> constant_;
};

class FastConvolutional : public FastStage {
 public:
  FastConvolutional(const v1::ConvolutionalStage& stored, FastLayer layer)
      : layer_(std::move(layer)),
        channels_(stored.input().channels()),
        pixels_(stored.input().height() * stored.input().width()),
        patch_pixels_(stored.patch() * stored.patch()),
        patches_(PatchPixels(stored)),
        linear_mean_(ViewOf(stored.linear_mean())) {
    for (const double weight : stored.patch_weights().values()) {
      weights_.push_back(static_cast<float>(weight / stored.patch_weights().columns()));
    }
  }

  FastMoments Forward(ConstFloats, const FastSignal& below, StageScratch& scratch) const override {
    FastSignal pixels = below;
    pixels.sample = {below.sample.data, Values(below.sample).size() / channels_, channels_};
    const ConstFloats features = Patches(layer_.Features(pixels, scratch.layer), scratch.patches);
    if (!weights_.empty()) return Pooled(features, below.paths, scratch);
    const FastMoments moments = layer_.At(features, below.paths, scratch.layer);
    if (linear_mean_.rows() > 0) {
      AddLinearMean(Patches(pixels.sample, scratch.patches), linear_mean_, moments.mean);
    }
    return moments;
  }

 private:
  ConstFloats Patches(ConstFloats pixels, simd::Buffer<float>& buffer) const {
    const size_t images = pixels.rows / pixels_;
    const Floats patches =
        buffer.Shape(images * patches_.size() / patch_pixels_, patch_pixels_ * pixels.columns);
    float* out = patches.data;
    for (size_t image = 0; image < images; ++image) {
      for (const int pixel : patches_) {
        out = std::copy_n(pixels.Row(image * pixels_ + pixel), pixels.columns, out);
      }
    }
    return patches;
  }

  FastMoments Pooled(ConstFloats features, size_t paths, StageScratch& scratch) const {
    const size_t patches = weights_.size(), images = features.rows / patches;
    const ConstFloats weights{weights_.data(), 1, patches};
    const Floats correlations = layer_.Correlations(features, scratch.layer);
    const Floats pooled = scratch.pooled.Shape(images, correlations.columns);
    const Floats self = scratch.self.Shape(images, 1);
    const Floats own = scratch.layer.projected.Padded(patches, patches);
    for (size_t i = 0; i < images; ++i) {
      scratch.packed.Pack(correlations.Rows(i * patches, patches));
      Simd::Multiply(weights, scratch.packed, pooled.Rows(i, 1));

      scratch.packed.Pack(features.Rows(i * patches, patches).Transposed());
      Simd::SquaredDistances(features.Rows(i * patches, patches), scratch.packed, own);
      Simd::Exp(Values(own), -0.5F, 1);
      double sum = 0;
      for (size_t p = 0; p < patches; ++p) {
        sum += weights_[p] * std::inner_product(weights_.begin(), weights_.end(), own.Row(p), 0.0);
      }
      self(i, 0) = static_cast<float>(sum);
    }
    return layer_.Condition(pooled, self, paths, scratch.layer);
  }

  FastLayer layer_;
  size_t channels_, pixels_, patch_pixels_;
  std::vector<int> patches_;
  simd::Packed<float> linear_mean_;
  std::vector<float> weights_;  // w / J, for the last stage.
};

}  // namespace

absl::StatusOr<std::unique_ptr<const FastStage>> FastStage::Create(const v1::Stage& stored,
                                                                   FastOptions options) {
  if (stored.has_mahalanobis()) {
    std::vector<FastLayer> rows;
    for (const v1::Layer& row : stored.mahalanobis().rows()) {
      FARPOINT_ASSIGN_OR_RETURN(rows.emplace_back(), FastLayer::Create(row, options));
    }
    return std::make_unique<FastMahalanobis>(stored.mahalanobis(), std::move(rows));
  }
  FARPOINT_ASSIGN_OR_RETURN(FastLayer layer, FastLayer::Create(FirstLayer(stored), options));
  if (stored.has_dense()) return std::make_unique<FastDense>(stored.dense(), std::move(layer));
  return std::make_unique<FastConvolutional>(stored.convolutional(), std::move(layer));
}

}  // namespace farpoint
