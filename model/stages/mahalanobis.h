#pragma once

#include "model/stages/stage.h"

namespace farpoint {

// The latent point W x of de Souza et al., where each entry of W is a GP on the stage below, and x
// is the model's input with a 1 appended, since W x alone could not move the origin. With row q's
// moments, latent coordinate q has mean Σ_d x_d mean_qd and variance |x|² (h + g).
class MahalanobisStage : public Stage {
 public:
  explicit MahalanobisStage(const v1::MahalanobisStage& stored);

  Moments Forward(Var input, const Signal& below, const Draws& draws) const override;
  void Store(v1::Stage* stored) const override;
  std::vector<Parameter*> OwnParameters() override { return {&constant_}; }

 private:
  Parameter constant_;  // Q x (D + 1): the prior mean of W.
};

}  // namespace farpoint
