#pragma once

#include "model/stages/stage.h"

namespace farpoint {

// A layer on the J patches of an image, with inducing patches. A hidden stage answers each patch,
// one row apiece. The last stage answers the image, with the weighted convolutional kernel
// k(x, x') = Σ_pq w_p w_q k(x_p, x'_q) / J².
class ConvolutionalStage : public Stage {
 public:
  explicit ConvolutionalStage(const v1::ConvolutionalStage& stored);

  Moments Forward(Var input, const Signal& below, const Draws& draws) const override;
  void Store(v1::Stage* stored) const override;
  std::vector<Parameter*> OwnParameters() override { return {&weights_}; }

 private:
  // One row for each patch of each image, from one row for each pixel.
  Var Patches(Var pixels) const;

  Index channels_, pixels_, patch_pixels_;
  std::vector<int> patches_;
  Matrix linear_mean_;
  Parameter weights_;  // 1 x J
};

}  // namespace farpoint
