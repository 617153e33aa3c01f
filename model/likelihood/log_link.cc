#include "model/likelihood/log_link.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/mix.h"
#include "model/features/target_encoding.h"
#include "model/gp/maximise.h"
#include "model/gp/normal.h"
#include "model/gp/ops.h"

namespace farpoint {
namespace {

RateMoments MomentsOf(const v1::Model& model, const Latents& f, size_t row) {
  constexpr double kLeastKept = 0.2;  // A memory's correction may pass 0.
  constexpr double kMostDoubt = 10;
  const PathAverage& log_rate = f.moments[row];
  const double rate =
      std::max(f.predictions[row] + f.corrections[row], kLeastKept * f.predictions[row]);
  return {rate, f.exposures[row],
          model.scaling().target_scale(0) * model.dispersion().level() * rate * f.exposures[row],
          std::min(log_rate.parametric + log_rate.nonparametric + log_rate.propagated +
                       f.gap_variances[row] + f.far_variances[row],
                   kMostDoubt)};
}

TargetSummary SummaryOf(const Predictions& answers, size_t i) {
  return {answers.mean[i], answers.variance[i], answers.location[i]};
}

}  // namespace

// E[exp(a f)] = exp(a mean + a² variance / 2).
Var QuasiLogLikelihood(Var mean, Var variance, Var rates, Var weights, double power) {
  const auto integral = [&](double a) {
    return a == 0 ? mean : 1 / a * Exp(a * mean + a * a / 2 * variance);
  };
  return Sum(weights * (rates * integral(1 - power) - integral(2 - power)));
}

// The quasi-likelihood cannot learn its own dispersion, so that is an additive model's. Until the
// network has been refined, the distribution is that about a constant rate.
void LogLink::Initialise(const TrainingSet& set, const Indices& rows, v1::Model& model) const {
  model.set_noise_variance(0, std::max(UnexplainedRates(set), 1e-3));
  LabelledLatents constant{.y = set.Targets(rows)};
  constant.latents.Reset(ViewOf(constant.y), 1);
  std::ranges::fill(constant.latents.predictions, 1);
  for (size_t i = 0; i < rows.size(); ++i) constant.latents.exposures[i] = set.Exposure(rows[i]);
  model.mutable_dispersion()->set_level(1);
  FitDispersion({&constant}, model);
}

Var LogLink::Expectation(const Network& network, const Moments& f, const Matrix& y,
                         const Matrix& weights, const Draws&) const {
  Tape& tape = f.mean.tape();
  return QuasiLogLikelihood(f.mean, f.nonparametric + f.parametric, tape.Constant(y),
                            tape.Constant(weights / network.noise_variance().Value()(0, 0)),
                            power_);
}

// The rate is exp(E[f]) and not E[exp(f)], since doubt about a far row is no reason to expect more.
void LogLink::Summarise(const FastMoments& last, size_t row, size_t at, Latents& f,
                        simd::Buffer<double>&) const {
  constexpr double kFarthest = 15;
  f.moments[at] = AverageOverPaths(last, row, 0);
  f.predictions[at] = std::exp(std::clamp(f.moments[at].mean, -kFarthest, kFarthest));
}

Matrix LogLink::Residuals(const LabelledLatents& rows) const {
  return rows.y - Matrix::Map(rows.latents.predictions.data(), rows.y.rows(), 1);
}

Matrix LogLink::Offsets(const LabelledLatents& rows) const {
  const auto exposures = Eigen::VectorXd::Map(rows.latents.exposures.data(), rows.y.rows());
  const double predicted =
      exposures.dot(Eigen::VectorXd::Map(rows.latents.predictions.data(), rows.y.rows()));
  return Scalar(std::log(exposures.dot(rows.y.col(0)) / predicted + 1e-3));
}

// By maximum likelihood, with priors about the powers of a compound Poisson process.
void LogLink::FitDispersion(const std::vector<const LabelledLatents*>& parts,
                            v1::Model& model) const {
  constexpr size_t kMostRows = 5000;
  constexpr double kPriorDeviation = 0.3;
  std::vector<std::pair<RateMoments, double>> rows;
  for (const LabelledLatents* part : parts) {
    for (size_t i = 0; i < part->y.rows() && rows.size() < kMostRows; ++i) {
      rows.emplace_back(
          MomentsOf(model, part->latents, i),
          part->y(i, 0) * model.scaling().target_scale(0) * part->latents.exposures[i]);
    }
  }
  double log_exposure = 0;  // The search goes quicker about its mean.
  for (const auto& [row, y] : rows)
    log_exposure += std::log(row.exposure) / static_cast<double>(rows.size());
  v1::Dispersion& dispersion = *model.mutable_dispersion();
  const auto log_posterior = [&](const std::array<double, 4>& trial) {
    if (trial[0] < -12 || trial[0] > 5 || std::abs(trial[1]) > 10 ||
        std::min(trial[2], trial[3]) < 0 || std::max(trial[2], trial[3]) > 2)
      return -HUGE_VAL;
    dispersion.set_spread(std::exp(trial[0]));
    dispersion.set_intercept(trial[1] - trial[3] * log_exposure);
    dispersion.set_rate_power(trial[2]);
    dispersion.set_exposure_power(trial[3]);
    double sum = -(std::pow(trial[2] - 0.7, 2) + std::pow(trial[3] - 1, 2)) /
                 (2 * kPriorDeviation * kPriorDeviation);
    for (const auto& [row, y] : rows) sum += LogDensityOf(Summary(dispersion, row), y);
    return sum;
  };
  log_posterior(Maximise(std::array{0.0, -1.0, 0.7, 1.0}, log_posterior));
}

// The level makes the means add up to the rows' total.
std::string LogLink::Refine(const LabelledLatents& training, const LabelledLatents& validation,
                            v1::Model& model) const {
  double seen = 1e-9, predicted = 0;
  for (const LabelledLatents* part : {&training, &validation}) {
    for (Index i = 0; i < part->y.rows(); ++i) {
      seen += part->y(i, 0) * part->latents.exposures[i];
      predicted += MomentsOf(model, part->latents, i).rate * part->latents.exposures[i];
    }
  }
  model.mutable_dispersion()->set_level(seen / predicted);
  FitDispersion({&validation, &training}, model);
  return description_;
}

// The law of total variance: Var(E[y | f]) = mean² (exp(doubt) - 1) is split as f's own variance
// is, and the rest is noise.
bool LogLink::Predict(const v1::Model& model, const Latents& f, size_t row, size_t at,
                      Predictions& out) const {
  const RateMoments moments = MomentsOf(model, f, row);
  const TargetSummary target =
      moments.mean > 0 ? Summary(model.dispersion(), moments) : TargetSummary{};
  const PathAverage& log_rate = f.moments[row];
  const double nonparametric = log_rate.nonparametric + f.far_variances[row],
               propagated = log_rate.propagated + f.gap_variances[row];
  const double of_rate = target.mean * target.mean * std::expm1(moments.doubt);
  const double stretch = of_rate / (log_rate.parametric + nonparametric + propagated);
  out.mean[at] = target.mean;
  out.location[at] = target.positive;
  out.variance_parametric[at] = stretch * log_rate.parametric;
  out.variance_nonparametric[at] = stretch * nonparametric;
  out.variance_propagated[at] = stretch * propagated;
  out.variance_noise[at] = target.variance - of_rate;
  out.variance[at] = out.variance_parametric[at] + out.variance_nonparametric[at] +
                     out.variance_propagated[at] + out.variance_noise[at];
  out.distributional_entropy[at] = DistributionalEntropy(log_rate.nonparametric);
  return std::isfinite(out.variance[at] + out.distributional_entropy[at]);
}

Likelihood::ExplainedOutput LogLink::ExplainedOutputOf(const Predictions& answers,
                                                       size_t at) const {
  return {0, answers.mean[at]};
}

double LogLink::InTargetUnits(const v1::Model& model, double rate) const {
  return model.scaling().target_scale(0) * model.dispersion().level() * rate;
}

double LogLink::LogDensity(const Predictions& answers, size_t i, double y) const {
  return y >= 0 && answers.mean[i] > 0 ? LogDensityOf(SummaryOf(answers, i), y) : kMissing;
}

// The normal score of y's rank. A value with a chance of its own, as 0 has, takes a random place
// within that (Dunn and Smyth, 1996), here drawn from the answer's bits.
double LogLink::Nonconformity(const Predictions& answers, size_t i, double y) const {
  constexpr double kLeastTail = 1e-12;
  if (!(y >= 0 && answers.mean[i] > 0)) return kMissing;
  const auto [below, up_to] = Cumulative(SummaryOf(answers, i), y);
  const double place =
      std::ldexp(static_cast<double>(Mix(std::bit_cast<uint64_t>(answers.mean[i]) + i)), -64);
  return NormalQuantile(std::clamp(std::lerp(below, up_to, place), kLeastTail, 1 - kLeastTail));
}

double LogLink::TargetAt(const Predictions& answers, size_t i, double score) const {
  return answers.mean[i] > 0
             ? QuantileOf(SummaryOf(answers, i), std::min(NormalCdf(score), 1 - 1e-13))
             : 0;
}

std::vector<std::string_view> LogLink::ScoreNames(const v1::Schema&) const {
  return {"log_likelihood", "rmse", "mrae", "coverage"};
}

}  // namespace farpoint
