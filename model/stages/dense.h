#pragma once

#include "model/stages/stage.h"

namespace farpoint {

// A layer on the whole output of the stage below, plus a fixed linear mean.
class DenseStage : public Stage {
 public:
  explicit DenseStage(const v1::DenseStage& stored);

  Moments Forward(Var input, const Signal& below, const Draws& draws) const override;
  void Store(v1::Stage* stored) const override;

 private:
  Matrix linear_mean_;
};

}  // namespace farpoint
