#include "model/likelihood/gaussian.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "model/gp/normal.h"
#include "model/gp/ops.h"
#include "model/gp/piecewise.h"
#include "model/likelihood/errors.h"

namespace farpoint {
namespace {

class GaussianLikelihood : public Likelihood {
 public:
  const Traits& traits() const override { return traits_; }

  Var Expectation(const Network& network, const Moments& f, const Matrix& y, const Matrix& weights,
                  const Draws&) const override {
    Tape& tape = f.mean.tape();
    return GaussianLogLikelihood(f.mean, f.nonparametric + f.parametric, tape.Constant(y),
                                 tape(network.noise_variance()), tape.Constant(weights));
  }

  void Summarise(const FastMoments& last, size_t row, size_t at, Latents& f,
                 simd::Buffer<double>&) const override {
    for (size_t t = 0, i = at * f.outputs; t < f.outputs; ++t, ++i) {
      f.moments[i] = AverageOverPaths(last, row, t);
      f.predictions[i] = f.moments[i].mean;
    }
  }

  Matrix Residuals(const LabelledLatents& rows) const override {
    const auto map = [&](const std::vector<double>& values) {
      return Matrix::Map(values.data(), rows.y.rows(), rows.y.cols());
    };
    return rows.y - map(rows.latents.predictions) - map(rows.latents.levels);
  }

  std::string Refine(const LabelledLatents& training, const LabelledLatents& validation,
                     v1::Model& model) const override {
    model.clear_target_errors();
    bool varies = false;
    for (int t = 0; t < model.schema().targets_size(); ++t) {
      const v1::TargetErrors& errors = *model.add_target_errors() =
          FitErrors(model, training, validation, t);
      for (const v1::PiecewiseLinear& term : errors.noise_terms()) varies |= !term.x().empty();
    }
    return varies ? "noise that follows the input" : "noise of one size";
  }

  bool Predict(const v1::Model& model, const Latents& f, size_t row, size_t at,
               Predictions& out) const override {
    double entropy = 0;
    bool finite = true;
    for (int t = 0; t < f.outputs; ++t) {
      const TargetScale scale(model.scaling(), t);
      const size_t i = at * f.outputs + t;
      const VarianceParts parts = Variance(model, f, row, t);
      out.location[i] = Location(f, row, t);
      out.deviation[i] = std::sqrt(parts.total());

      // The parts of u's variance keep their shares in y's.
      double mean = scale.Restore(out.location[i]), stretch = scale.scale() * scale.scale();
      if (!scale.linear()) {
        const TargetMoments y =
            MomentsOfTarget(scale, ShapeOf(model, t), out.location[i], out.deviation[i]);
        // Doubt about later or far rows widens the interval, and is no reason to expect more.
        mean =
            parts.usual == parts.total()
                ? y.mean
                : MomentsOfTarget(scale, ShapeOf(model, t), out.location[i], std::sqrt(parts.usual))
                      .mean;
        stretch = y.variance / parts.total();
      }
      out.mean[i] = scale.Clamp(Extrapolate(ErrorsOf(model, t).mean_correction(), mean));
      out.variance_parametric[i] = stretch * parts.parametric;
      out.variance_nonparametric[i] = stretch * parts.nonparametric;
      out.variance_propagated[i] = stretch * parts.propagated;
      out.variance_noise[i] = stretch * parts.noise;
      out.variance[i] = out.variance_parametric[i] + out.variance_nonparametric[i] +
                        out.variance_propagated[i] + out.variance_noise[i];

      entropy += DistributionalEntropy(LatentVariance(model, f.moments[row * f.outputs + t], t));
      finite = finite && std::isfinite(out.mean[i] + out.variance[i]);
    }
    out.distributional_entropy[at] = entropy;
    return finite && std::isfinite(entropy);
  }

  ExplainedOutput ExplainedOutputOf(const Predictions& answers, size_t at) const override {
    return {0, answers.mean[at * (answers.mean.size() / answers.rows)]};
  }

  double InTargetUnits(const v1::Model& model, double prediction) const override {
    const TargetScale scale(model.scaling(), 0);
    return scale.Clamp(scale.Restore(prediction));
  }

  double LogDensity(const Predictions& answers, size_t i, double y) const override {
    if (IsSymmetric(answers)) return NormalLogDensity(y - answers.mean[i], answers.variance[i]);
    const int t = static_cast<int>(i % answers.model->schema().targets_size());
    const double slope = TargetScale(answers.model->scaling(), t).Slope(y);
    return ShapeOf(*answers.model, t).LogDensity(Nonconformity(answers, i, y)) +
           std::log(slope / answers.deviation[i]);
  }

  // The standardised error: without its sign, where one width serves both ends.
  double Nonconformity(const Predictions& answers, size_t i, double y) const override {
    if (IsSymmetric(answers)) return std::abs(y - answers.mean[i]) / std::sqrt(answers.variance[i]);
    const int t = static_cast<int>(i % answers.model->schema().targets_size());
    return (TargetScale(answers.model->scaling(), t).Standardise(y) - answers.location[i]) /
           answers.deviation[i];
  }

  double TargetAt(const Predictions& answers, size_t i, double error) const override {
    const TargetScale scale(answers.model->scaling(),
                            static_cast<int>(i % answers.model->schema().targets_size()));
    return scale.Clamp(scale.Restore(answers.location[i] + answers.deviation[i] * error));
  }

  std::vector<std::string_view> ScoreNames(const v1::Schema&) const override {
    return {"log_likelihood", "rmse", "mrae", "coverage"};
  }

 private:
  Traits traits_{.task = "regression", .conjugate = true};
};

}  // namespace

const Likelihood& Gaussian() {
  static const auto* const kGaussian = new GaussianLikelihood;
  return *kGaussian;
}

Var GaussianLogLikelihood(Var mean, Var variance, Var targets, Var noise, Var weights) {
  const Var error = targets - mean;
  return -0.5 *
         Sum(weights * ((error * error + variance) / noise + Log(2 * std::numbers::pi * noise)));
}

double LatentVariance(const v1::Model& model, const PathAverage& output, int target) {
  const double scale = model.has_dispersion() ? 1 : model.scaling().target_scale(target);
  return scale * scale * output.nonparametric;
}

bool IsSymmetric(const Predictions& answers) {
  return !answers.model ||
         (answers.model->target_errors().empty() && !answers.model->has_dispersion() &&
          answers.model->scaling().target_transforms().empty());
}

}  // namespace farpoint
