#include "model/stages/layer.h"

#include "model/gp/ops.h"
#include "model/gp/tensors.h"

namespace farpoint {

Layer::Layer(const v1::Layer& stored)
    : inducing_points(
          std::make_shared<Parameter>(Parameter::Free(ToMatrix(stored.inducing_points())))),
      inducing_deviations(Parameter::Positive(ToMatrix(stored.inducing_deviations()))),
      lengthscales(Parameter::Positive(ToMatrix(stored.lengthscales()))),
      kernel_variance(Parameter::Positive(Scalar(stored.kernel_variance()))),
      q_mu(Parameter::Free(ToMatrix(stored.posterior_means()))),
      q_sqrt(Parameter::Free(ToMatrix(stored.posterior_roots()))),
      jitter(stored.jitter()),
      inducing_noise(ToMatrix(stored.inducing_noise())) {}

void Layer::Store(v1::Layer* stored) const {
  using farpoint::Store;
  Store(inducing_points->Value(), stored->mutable_inducing_points());
  if (hybrid()) Store(inducing_deviations.Value(), stored->mutable_inducing_deviations());
  if (!lengthscales.empty()) Store(lengthscales.Value(), stored->mutable_lengthscales());
  stored->set_kernel_variance(kernel_variance.Value()(0, 0));
  Store(q_mu.Value(), stored->mutable_posterior_means());
  Store(q_sqrt.Value(), stored->mutable_posterior_roots());
}

std::vector<Parameter*> Layer::Parameters() {
  return {
      inducing_points.get(), &inducing_deviations, &lengthscales, &kernel_variance, &q_mu, &q_sqrt};
}

Var Layer::Features(const Signal& signal) const {
  if (lengthscales.empty()) return signal.sample;
  const Var inverse = Reciprocal(signal.sample.tape()(lengthscales));
  if (!hybrid()) return signal.sample * inverse;
  return Join({signal.sample * inverse, signal.mean * inverse, signal.deviation * inverse});
}

Var Layer::InducingFeatures(Tape& tape, const Draws& draws) const {
  const Var points = tape(*inducing_points);
  if (lengthscales.empty()) return points;
  // An inducing patch is taken apart into pixels, which get their features as an image's do.
  const Index channels = lengthscales.raw.cols();
  Signal signal{Reshape(points, channels)};
  if (hybrid()) {
    signal.mean = signal.sample;
    signal.deviation = Reshape(tape(inducing_deviations), channels);
    const Var epsilon = tape.Constant(draws.Draw(inducing_noise, signal.mean.rows(), channels));
    signal.sample = signal.mean + signal.deviation * epsilon;
  }
  const Var features = Features(signal);
  return Reshape(features, features.value().size() / points.rows());
}

Layer::Prior Layer::PriorOn(Tape& tape, const Draws& draws) const {
  const std::vector<Var>& made = tape.Once(this, [&] {
    const Var z = InducingFeatures(tape, draws);
    return std::vector{z, InverseFactor(Rbf(z, z, tape(kernel_variance)), jitter)};
  });
  return {made[0], made[1]};
}

Moments Layer::Condition(Var k_fu, Var k_ff, const Prior& prior) const {
  Tape& tape = k_fu.tape();
  return farpoint::Condition(k_fu, k_ff, prior.factor, tape(q_mu), tape(q_sqrt));
}

Moments Layer::At(Var features, const Draws& draws) const {
  const Prior prior = PriorOn(features.tape(), draws);
  const Var variance = features.tape()(kernel_variance);
  return Condition(Rbf(features, prior.z, variance), variance, prior);
}

Var Layer::KlDivergence(Tape& tape) const {
  return farpoint::KlDivergence(tape(q_mu), tape(q_sqrt));
}

}  // namespace farpoint
