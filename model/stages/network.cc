#include "model/stages/network.h"

#include <algorithm>

#include "model/gp/ops.h"
#include "model/gp/tensors.h"
#include "model/stages/convolutional.h"
#include "model/stages/dense.h"
#include "model/stages/mahalanobis.h"

namespace farpoint {
namespace {

std::unique_ptr<Stage> MakeStage(const v1::Stage& stored) {
  if (stored.has_dense()) return std::make_unique<DenseStage>(stored.dense());
  if (stored.has_mahalanobis()) return std::make_unique<MahalanobisStage>(stored.mahalanobis());
  return std::make_unique<ConvolutionalStage>(stored.convolutional());
}

}  // namespace

Network::Network(const v1::Model& model)
    : linear_mean_(ToMatrix(model.linear_mean())),
      noise_variance_(
          std::make_unique<Parameter>(Parameter::Positive(ToMatrix(model.noise_variance())))) {
  const auto add = [this](const std::vector<Parameter*>& more) {
    for (Parameter* parameter : more) {
      if (!parameter->empty() && std::ranges::count(parameters_, parameter) == 0) {
        parameters_.push_back(parameter);
      }
    }
  };
  for (const v1::Stage& stored : model.stages()) {
    stages_.push_back(MakeStage(stored));
    noise_paths_.push_back(ToMatrix(stored.noise()));
    for (Layer& layer : stages_.back()->layers()) {
      add(layer.Parameters());
      layers_.push_back(&layer);
    }
    add(stages_.back()->OwnParameters());
  }
  add({noise_variance_.get()});
}

void Network::Store(v1::Model& model) const {
  for (int i = 0; i < model.stages_size(); ++i) stages_[i]->Store(model.mutable_stages(i));
  farpoint::Store(noise_variance_->Value(), model.mutable_noise_variance());
}

Moments Network::Forward(Var input, const Draws& draws, size_t last) const {
  Signal signal{input};
  for (size_t i = 0; i < last; ++i) {
    signal = Sample(stages_[i]->Forward(input, signal, draws), draws, noise_paths_[i]);
  }
  Moments moments = stages_[last]->Forward(input, signal, draws);
  if (last + 1 == depth() && linear_mean_.size() > 0) {
    moments.mean = moments.mean + input.tape().Constant(LinearMean(input.value()));
  }
  return moments;
}

Matrix Network::LinearMean(const Matrix& input) const {
  if (linear_mean_.size() == 0) return Matrix::Zero(input.rows(), last_layer().q_mu.raw.cols());
  return Product(ViewOf(input), ViewOf(linear_mean_).Rows(0, input.cols())).rowwise() +
         linear_mean_.row(input.cols());
}

Var Network::KlDivergence(Tape& tape, size_t stages) const {
  Var sum = tape.Constant(Scalar(0));
  for (size_t i = 0; i < stages; ++i) {
    for (const Layer& layer : stages_[i]->layers()) sum = sum + layer.KlDivergence(tape);
  }
  return sum;
}

Signal Sample(const Moments& moments, const Draws& draws, const Matrix& paths) {
  const Var mean = moments.mean, deviation = Sqrt(moments.nonparametric + moments.parametric);
  const Var epsilon = mean.tape().Constant(draws.Draw(paths, mean.rows(), mean.cols()));
  return {mean + deviation * epsilon, mean, deviation};
}

}  // namespace farpoint
