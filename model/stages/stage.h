#pragma once

#include <span>
#include <vector>

#include "model/stages/layer.h"

namespace farpoint {

// One step of a model, in float64: what the trainer differentiates, and the predictor's reference.
class Stage {
 public:
  virtual ~Stage() = default;

  // `input` is the model's own N x D input, and `below` what the stage below made of it.
  virtual Moments Forward(Var input, const Signal& below, const Draws& draws) const = 0;
  // Writes the parameters back into the message that the stage was made from.
  virtual void Store(v1::Stage* stored) const = 0;

  std::span<Layer> layers() { return layers_; }
  std::span<const Layer> layers() const { return layers_; }
  // What the stage learns besides its layers.
  virtual std::vector<Parameter*> OwnParameters() { return {}; }

 protected:
  std::vector<Layer> layers_;
};

}  // namespace farpoint
