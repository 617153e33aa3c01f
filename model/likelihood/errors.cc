#include "model/likelihood/errors.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "model/gp/additive.h"
#include "model/gp/maximise.h"
#include "model/gp/normal.h"

namespace farpoint {
namespace {

// The variance before the noise's factor, which applies to the local part alone. Near the training
// rows that part is the memory's; far from them, or without a memory, the network's takes over.
struct Unscaled {
  Unscaled(const v1::Model& model, const Latents& f, size_t row, int target) {
    const size_t i = row * f.outputs + target;
    const LocalVariance& local = f.locals[row];
    network = {local.fade * f.moments[i].parametric, local.fade * f.moments[i].nonparametric,
               local.fade * f.moments[i].propagated + f.gap_variances[i], 0};
    const double square =
        model.has_memory() ? std::pow(model.memory().residual_scales(target), 2) : 1;
    doubt = square * local.doubt;
    scatter = model.has_memory() ? square * local.scatter : model.noise_variance(target);
  }

  VarianceParts Scaled(double log_factor) const {
    const double factor = std::exp(log_factor);
    return {network.parametric, network.nonparametric + factor * doubt, network.propagated,
            factor * scatter};
  }

  VarianceParts network;
  double doubt, scatter;
};

// What the noise's term k depends on.
double NoiseInput(const Latents& f, size_t row, int target, const Unscaled& variance, size_t k) {
  if (k < f.inputs.columns) return f.inputs(row, k);
  return k == f.inputs.columns ? Location(f, row, target)
                               : std::log(variance.doubt + variance.scatter);
}

double NoiseTerms(const v1::TargetErrors& errors, const Latents& f, size_t row, int target,
                  const Unscaled& variance) {
  double sum = 0;
  for (int k = 0; k < errors.noise_terms_size(); ++k) {
    if (errors.noise_terms(k).x().empty()) continue;
    sum += Interpolate(errors.noise_terms(k), NoiseInput(f, row, target, variance, k));
  }
  return sum;
}

std::vector<Unscaled> UnscaledRows(const v1::Model& model, const Latents& f, int target) {
  std::vector<Unscaled> rows;
  rows.reserve(f.inputs.rows);
  for (size_t row = 0; row < f.inputs.rows; ++row) rows.emplace_back(model, f, row, target);
  return rows;
}

// An additive model of the log factor, under a Student-t likelihood so that a few gross errors do
// not steer it. The information is the expected one, ν / 2 (ν + 3), for a purely local variance.
// Errors without a shape get the Gaussian likelihood, which fits their second moment and no more.
void FitNoiseTerms(const v1::Model& model, const LabelledLatents& rows, int target,
                   v1::TargetErrors& errors) {
  constexpr double kFreedom = 8, kLeastEvidence = 3;
  constexpr size_t kKnots = 7;
  const Latents& f = rows.latents;
  const std::vector<Unscaled> variances = UnscaledRows(model, f, target);
  // The prediction and the local variance come first, and so claim what they share with inputs.
  const size_t count = f.inputs.columns + 2;
  std::vector<std::vector<double>> knots;
  std::vector<AdditiveTerm> terms;
  for (size_t k = count; k-- > 0;) {
    std::vector<double> values;
    values.reserve(variances.size());
    for (size_t row = 0; row < variances.size(); ++row) {
      values.push_back(NoiseInput(f, row, target, variances[row], k));
    }
    std::vector<double> sorted = values;
    std::ranges::sort(sorted);
    knots.push_back(QuantileKnots(sorted, k < f.inputs.columns ? kKnots : 2 * kKnots));
    AdditiveTerm& term = terms.emplace_back(knots.back().size());
    for (const double value : values) term.AddRow(Locate(knots.back(), value));
  }

  const auto derivatives = [&](size_t row, double log_factor) {
    const double precision = 1 / variances[row].Scaled(log_factor).total();
    const double share = 1 - variances[row].network.total() * precision;
    const double ratio = std::pow(rows.y(row, target) - Location(f, row, target), 2) * precision;
    if (errors.tail() == 0) {
      return RowLikelihood::Derivatives{share * (ratio - 1) / 2,
                                        std::max({share * ratio, share, 0.1}) / 2};
    }
    const double square = ratio * (kFreedom / (kFreedom - 2));
    return RowLikelihood::Derivatives{
        share * ((kFreedom + 1) * square / (kFreedom + square) - 1) / 2,
        std::max(share, 0.1) * (kFreedom / (2 * (kFreedom + 3)))};
  };
  const Matrix no_inputs(variances.size(), 0);
  // The rows of a group share their error, so together they are the evidence of one.
  const auto tempered = [&](size_t row, double log_factor) {
    const auto [slope, information] = derivatives(row, log_factor);
    return RowLikelihood::Derivatives{rows.independence * slope, rows.independence * information};
  };
  AdditiveModel fit(no_inputs, {tempered}, std::move(terms));
  fit.Fit(kLeastEvidence);
  errors.set_noise_offset(fit.weights()(0, 0));
  for (size_t k = count; k-- > 0;) {
    v1::PiecewiseLinear& term = *errors.add_noise_terms();
    if (fit.terms[k].freedom == 0) continue;
    term.mutable_x()->Assign(knots[k].begin(), knots[k].end());
    term.mutable_y()->Assign(fit.terms[k].values.begin(), fit.terms[k].values.end());
  }
}

// The noise's offset, the shape, and how strongly the noise's terms apply: by maximum likelihood,
// drawn towards the values that `errors` has, which few rows hardly move.
void FitLevelAndShape(const v1::Model& model, const LabelledLatents& rows, int target,
                      v1::TargetErrors& errors) {
  constexpr size_t kMostRows = 4000;
  constexpr double kLeastTail = 0.05, kMostTail = 1.2, kMostSkew = 2, kMostOffset = 30;
  constexpr std::array kPriorDeviations = {1.0, 0.3, 0.2, 0.3};
  const Latents& f = rows.latents;
  std::vector<Unscaled> variances = UnscaledRows(model, f, target);
  std::vector<double> terms;
  for (size_t row = 0; row < std::min(variances.size(), kMostRows); ++row) {
    terms.push_back(NoiseTerms(errors, f, row, target, variances[row]));
  }
  const std::array start = {std::clamp(errors.noise_offset(), -kMostOffset, kMostOffset),
                            errors.skew(), errors.tail(), 1.0};
  const auto [offset, skew, tail,
              strength] = Maximise(start, [&](const std::array<double, 4>& trial) {
    const bool shaped = errors.tail() == 0 ? trial[1] == 0 && trial[2] == 0
                                           : std::abs(trial[1]) <= kMostSkew &&
                                                 trial[2] >= kLeastTail && trial[2] <= kMostTail;
    if (!shaped || std::abs(trial[0]) > kMostOffset || trial[3] < 0) return -HUGE_VAL;
    const ErrorShape shape(trial[1], trial[2]);
    double sum = 0;
    for (size_t k = 0; k < trial.size(); ++k) {
      sum -= std::pow((trial[k] - start[k]) / kPriorDeviations[k], 2) / 2;
    }
    for (size_t row = 0; row < terms.size(); ++row) {
      const double deviation =
          std::sqrt(variances[row].Scaled(trial[0] + trial[3] * terms[row]).total());
      sum += shape.LogDensity((rows.y(row, target) - Location(f, row, target)) / deviation) -
             std::log(deviation);
    }
    return sum;
  });
  errors.set_noise_offset(offset);
  errors.set_skew(skew);
  errors.set_tail(tail);
  for (v1::PiecewiseLinear& term : *errors.mutable_noise_terms()) {
    for (double& y : *term.mutable_y()) y *= strength;
  }
}

// Undoing a transform leans on the errors' far tail, which no shape fits exactly, and so does the
// mean of claims that are mostly zero. This scales the means so that they add up to the rows'
// total.
void FitMeanCorrection(const v1::Model& model, const LabelledLatents& rows, int target,
                       v1::TargetErrors& errors) {
  const TargetScale scale(model.scaling(), target);
  const bool claims = IsInflated(rows.y.col(target)) && scale.Clamp(-1) == 0;
  if (scale.linear() && !claims) return;
  const ErrorShape shape(errors.skew(), errors.tail());
  const Latents& f = rows.latents;
  double predicted = 0, seen = 0;
  for (size_t row = 0; row < f.inputs.rows; ++row) {
    const Unscaled variance(model, f, row, target);
    const double log_factor = errors.noise_offset() + NoiseTerms(errors, f, row, target, variance);
    predicted += scale.Clamp(MomentsOfTarget(scale, shape, Location(f, row, target),
                                             std::sqrt(variance.Scaled(log_factor).total()))
                                 .mean);
    seen += scale.Restore(rows.y(row, target));
  }
  if (!(predicted > 0 && seen > 0)) return;
  v1::PiecewiseLinear& correction = *errors.mutable_mean_correction();
  for (const double x : {0.0, 1.0}) {
    correction.add_x(x);
    correction.add_y(x * seen / predicted);
  }
}

}  // namespace

ErrorShape::ErrorShape(double skew, double tail) : skew_(skew), tail_(tail) {
  if (tail == 0) return;
  const double omega = std::exp(tail * tail);
  mean_ = std::sqrt(omega) * std::sinh(skew);
  deviation_ = std::sqrt((omega - 1) * (omega * std::cosh(2 * skew) + 1) / 2);
}

double ErrorShape::FromNormal(double z) const {
  return tail_ == 0 ? z : (std::sinh(tail_ * z + skew_) - mean_) / deviation_;
}

double ErrorShape::LogDensity(double error) const {
  if (tail_ == 0) return NormalLogDensity(error, 1);
  const double x = mean_ + deviation_ * error;
  return NormalLogDensity((std::asinh(x) - skew_) / tail_, 1) +
         std::log(deviation_ / (tail_ * std::hypot(1, x)));
}

const v1::TargetErrors& ErrorsOf(const v1::Model& model, int target) {
  return model.target_errors().empty() ? v1::TargetErrors::default_instance()
                                       : model.target_errors(target);
}

ErrorShape ShapeOf(const v1::Model& model, int target) {
  return {ErrorsOf(model, target).skew(), ErrorsOf(model, target).tail()};
}

double Location(const Latents& f, size_t row, int target) {
  const size_t i = row * f.outputs + target;
  return f.predictions[i] + f.corrections[i] + f.levels[i];
}

VarianceParts Variance(const v1::Model& model, const Latents& f, size_t row, int target) {
  const Unscaled variance(model, f, row, target);
  const v1::TargetErrors& errors = ErrorsOf(model, target);
  VarianceParts parts =
      variance.Scaled(errors.noise_offset() + NoiseTerms(errors, f, row, target, variance));
  parts.usual = parts.total();
  if (model.has_forecast()) {
    // What grows with time is ignorance of the world, so it counts as non-parametric.
    const v1::TargetForecast& forecast = model.forecast().targets(target);
    for (double* part : {&parts.parametric, &parts.nonparametric, &parts.propagated, &parts.noise})
      *part *= forecast.inflation();
    if (const double age = f.ages[row]; age > 0) {
      // Two estimates of one growth. The forward errors see every cause, but from one origin and
      // for one horizon. Beyond that the level's own record counts too, which has many origins.
      // That speaks for half the training span, or 2.5 horizons; further on, most real levels come
      // back.
      const auto& diffusions = model.scaling().level_diffusions();
      const double of_level = diffusions.empty() ? 0
                                                 : diffusions[target] * model.forecast().horizon() *
                                                       (std::min(age, 2.5) - 1);
      parts.nonparametric +=
          std::max(forecast.growth() * age * parts.total(), of_level) + forecast.added_variance();
    }
  }
  parts.nonparametric += f.far_variances[row * f.outputs + target];
  return parts;
}

// Gauss-Hermite quadrature over z, with nine nodes.
TargetMoments MomentsOfTarget(const TargetScale& scale, const ErrorShape& shape, double location,
                              double deviation) {
  constexpr std::array<std::array<double, 2>, 4> kNodes = {
      {{1.0232556637891326, 0.24409750289493953},
       {2.0768479786778302, 0.049916406765217875},
       {3.2054290028564703, 0.0027891413212317686},
       {4.5127458633997826, 2.2345844007746584e-5}}};
  const double centre = scale.Restore(location + deviation * shape.FromNormal(0));
  double first = 0, second = 0;  // Moments about the centre, whose own node adds nothing.
  for (const auto& [z, weight] : kNodes) {
    for (const double side : {-z, z}) {
      const double gap = scale.Restore(location + deviation * shape.FromNormal(side)) - centre;
      first += weight * gap;
      second += weight * gap * gap;
    }
  }
  return {centre + first, second - first * first};
}

v1::TargetErrors FitErrors(const v1::Model& model, const LabelledLatents& training,
                           const LabelledLatents& validation, int target) {
  constexpr double kUsualTail = 0.4;
  v1::TargetErrors errors;
  if (!IsInflated(training.y.col(target))) errors.set_tail(kUsualTail);
  FitNoiseTerms(model, training, target, errors);
  FitLevelAndShape(model, training, target, errors);
  FitLevelAndShape(model, validation, target, errors);
  FitMeanCorrection(model, training, target, errors);
  return errors;
}

}  // namespace farpoint
