#include "model/train/validation.h"

#include <cmath>

#include "farpoint/predictor.h"
#include "model/evaluate/scores.h"
#include "model/gp/normal.h"

namespace farpoint {
namespace {

// What to add to the variance of target t, for the likeliest of a ladder of noise levels.
double ExtraNoise(const Predictions& answers, const Rows& targets, size_t t) {
  constexpr int kRungs = 30;
  constexpr double kRatio = 1.2;
  double best = 0, least_loss = INFINITY;
  for (int rung = 0; rung < kRungs; ++rung) {
    const double extra = answers.variance_noise[t] * (std::pow(kRatio, rung) - 1);
    double loss = 0;
    for (size_t i = t; i < answers.mean.size(); i += targets.width) {
      loss -= NormalLogDensity(targets.values[i] - answers.mean[i], answers.variance[i] + extra);
    }
    if (!(loss < least_loss)) break;
    least_loss = loss;
    best = extra;
  }
  return best;
}

}  // namespace

absl::StatusOr<double> TuneAndScore(v1::Model& model, const Dataset& held_out, ThreadPool& pool) {
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Create(model));
  if (held_out.inputs.size() == 0) return kMissing;
  FARPOINT_ASSIGN_OR_RETURN(Predictions answers, predictor->Predict(held_out.inputs, {}, &pool));
  for (int t = 0; t < model.noise_variance_size(); ++t) {
    const double extra = ExtraNoise(answers, held_out.targets, t);
    const double scale = model.scaling().target_scale(t);
    model.set_noise_variance(t, model.noise_variance(t) + extra / (scale * scale));
    for (size_t i = t; i < answers.variance.size(); i += held_out.targets.width) {
      answers.variance[i] += extra;
    }
  }
  const double score = Score(model.schema(), answers, held_out.targets).log_likelihood;
  if (!std::isfinite(score)) return Invalid("the held-out likelihood is not finite");
  return score;
}

}  // namespace farpoint
