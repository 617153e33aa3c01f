#include "model/stages/dense.h"

#include "model/gp/ops.h"
#include "model/gp/tensors.h"

namespace farpoint {

DenseStage::DenseStage(const v1::DenseStage& stored)
    : linear_mean_(ToMatrix(stored.linear_mean())) {
  layers_.emplace_back(stored.layer());
}

Moments DenseStage::Forward(Var input, const Signal& below, const Draws& draws) const {
  Moments moments = layers_[0].At(layers_[0].Features(below), draws);
  if (linear_mean_.size() > 0) {
    moments.mean = moments.mean + Product(below.sample, input.tape().Constant(linear_mean_));
  }
  return moments;
}

void DenseStage::Store(v1::Stage* stored) const {
  layers_[0].Store(stored->mutable_dense()->mutable_layer());
}

}  // namespace farpoint
