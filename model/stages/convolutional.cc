#include "model/stages/convolutional.h"

#include "model/gp/ops.h"
#include "model/gp/pooling.h"
#include "model/gp/tensors.h"
#include "model/store/shapes.h"

namespace farpoint {

ConvolutionalStage::ConvolutionalStage(const v1::ConvolutionalStage& stored)
    : channels_(stored.input().channels()),
      pixels_(stored.input().height() * stored.input().width()),
      patch_pixels_(stored.patch() * stored.patch()),
      patches_(PatchPixels(stored)),
      linear_mean_(ToMatrix(stored.linear_mean())),
      weights_(Parameter::Free(ToMatrix(stored.patch_weights()))) {
  layers_.emplace_back(stored.layer());
}

Var ConvolutionalStage::Patches(Var pixels) const {
  std::vector<Index> rows;
  rows.reserve(pixels.rows() / pixels_ * patches_.size());
  for (Index image = 0; image < pixels.rows(); image += pixels_) {
    for (const int pixel : patches_) rows.push_back(image + pixel);
  }
  return GatherRows(pixels, std::move(rows), patch_pixels_);
}

Moments ConvolutionalStage::Forward(Var input, const Signal& below, const Draws& draws) const {
  Tape& tape = input.tape();
  const Layer& layer = layers_[0];
  const Signal pixels{Reshape(below.sample, channels_), below.mean, below.deviation};
  const Var features = Patches(layer.Features(pixels));
  if (weights_.empty()) {
    Moments moments = layer.At(features, draws);
    if (linear_mean_.size() > 0) {
      moments.mean = moments.mean + Product(Patches(pixels.sample), tape.Constant(linear_mean_));
    }
    return moments;
  }
  const Var weights = (1.0 / weights_.raw.size()) * tape(weights_);
  const Layer::Prior prior = layer.PriorOn(tape, draws);
  const Var variance = tape(layer.kernel_variance);
  const PooledKernels pooled = Pool(features, prior.z, weights);
  return layer.Condition(variance * pooled.cross, variance * pooled.self, prior);
}

void ConvolutionalStage::Store(v1::Stage* stored) const {
  v1::ConvolutionalStage& stage = *stored->mutable_convolutional();
  layers_[0].Store(stage.mutable_layer());
  if (!weights_.empty()) farpoint::Store(weights_.Value(), stage.mutable_patch_weights());
}

}  // namespace farpoint
