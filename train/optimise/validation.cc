#include "train/optimise/validation.h"

#include <cmath>

#include "evaluate/scores.h"
#include "farpoint/predictor.h"
#include "model/features/target.h"
#include "model/gp/normal.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

// Raises target t's noise to the likeliest of a ladder of levels, and returns its mean log density.
// A small constant stands beside the Gaussian density for gross errors, or one wild target would
// set the noise and choose the step.
double TuneNoise(const Predictions& answers, const Rows& targets, int t, v1::Model& model) {
  constexpr int kRungs = 30;
  constexpr double kRatio = 1.2, kGrossDensity = 1e-5;
  const TargetScale scale(model.scaling(), t);
  std::vector<double> errors, variances;
  double jacobian = 0, total = 0;
  for (size_t i = t; i < answers.location.size(); i += targets.width) {
    if (!answers.error[i / targets.width].empty()) return kMissing;
    errors.push_back(scale.Standardise(targets.values[i]) - answers.location[i]);
    variances.push_back(answers.deviation[i] * answers.deviation[i]);
    total += targets.weight(i / targets.width);
    jacobian += targets.weight(i / targets.width) * std::log(scale.Slope(targets.values[i]));
  }
  const double noise = model.noise_variance(t);
  double best = -HUGE_VAL;
  for (int rung = 0; rung < kRungs; ++rung) {
    const double extra = noise * (std::pow(kRatio, rung) - 1);
    double sum = 0;
    for (size_t i = 0; i < errors.size(); ++i) {
      sum += targets.weight(i) *
             std::log(std::exp(NormalLogDensity(errors[i], variances[i] + extra)) + kGrossDensity);
    }
    if (!(sum >= best)) break;
    best = sum;
    model.set_noise_variance(t, noise + extra);
  }
  return (best + jacobian) / total;
}

}  // namespace

absl::StatusOr<double> TuneAndScore(v1::Model& model, const Dataset& held_out, ThreadPool& pool) {
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Create(model));
  if (held_out.inputs.size() == 0) return kMissing;
  FARPOINT_ASSIGN_OR_RETURN(const Predictions answers,
                            predictor->Predict(held_out.inputs, {}, &pool));
  const int noisy = GaussianTargets(model.schema());
  double score = noisy == 0 ? Score(model.schema(), answers, held_out.targets).log_likelihood : 0;
  for (int t = 0; t < noisy; ++t) {
    score += TuneNoise(answers, held_out.targets, t, model);
  }
  if (!std::isfinite(score)) return Invalid("the held-out likelihood is not finite");
  return score;
}

}  // namespace farpoint
