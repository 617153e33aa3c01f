#pragma once

#include <memory>
#include <vector>

#include "model/stages/stage.h"

namespace farpoint {

// A model's stages and likelihood in float64, with their parameters open to training.
class Network {
 public:
  // `model` must be valid.
  explicit Network(const v1::Model& model);
  // Writes the parameters back into the model that the network was made from.
  void Store(v1::Model& model) const;

  // Each one once, in a fixed order.
  const std::vector<Parameter*>& parameters() const { return parameters_; }
  const std::vector<const Layer*>& layers() const { return layers_; }
  // 1 x targets; empty for a classifier.
  const Parameter& noise_variance() const { return *noise_variance_; }

  size_t depth() const { return stages_.size(); }
  Layer& last_layer() { return stages_.back()->layers()[0]; }
  const Layer& last_layer() const { return stages_.back()->layers()[0]; }

  // The moments of stage `last`, for N x D standardised inputs. Each stage below it is sampled once
  // a row (Popescu et al., eq. 118).
  Moments Forward(Var input, const Draws& draws, size_t last) const;
  Moments Forward(Var input, const Draws& draws) const {
    return Forward(input, draws, depth() - 1);
  }

  // N x P: what the linear mean adds to the last stage's outputs. Zeros if the model has none.
  Matrix LinearMean(const Matrix& input) const;

  // Σ KL over the first `stages`.
  Var KlDivergence(Tape& tape, size_t stages) const;

 private:
  std::vector<std::unique_ptr<Stage>> stages_;
  std::vector<Matrix> noise_paths_;
  Matrix linear_mean_;
  std::unique_ptr<Parameter> noise_variance_;
  std::vector<Parameter*> parameters_;
  std::vector<const Layer*> layers_;
};

// mean + deviation ε.
Signal Sample(const Moments& moments, const Draws& draws, const Matrix& paths = {});

}  // namespace farpoint
