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

// The k for which a new value stays below the k-th of `rows` held-out ones with probability
// `share`.
int ConformalRank(double share, int rows) {
  return std::max(1, static_cast<int>(std::ceil(share * (rows + 1) - 1e-9)));
}

// Whether the answers are those of the papers' Gaussian, about `mean`.
bool IsSymmetric(const Predictions& answers) {
  return !answers.model || (answers.model->target_errors().empty() &&
                            answers.model->scaling().target_transforms().empty());
}

// Whether the target is inflated, and has a bound on that side.
bool PilesUp(const v1::Model& model, int target, int side) {
  if (model.target_errors().empty() || model.scaling().target_transforms().empty()) return false;
  const v1::TargetTransform& bounds = model.scaling().target_transforms(target);
  return model.target_errors(target).tail() == 0 &&
         (side < 0 ? bounds.has_least() : bounds.has_most());
}

// The standardised error that a `share` of new ones stay below, or above for a `side` of -1, by the
// conformal rank. The shape's own quantile takes over where it is further out, in two cases: beyond
// what the held-out rows can show, and towards a pile. Rows on the pile cannot miss on that side,
// so the conformal rank alone would put all of its misses on the few rows far from it.
double ErrorBound(const v1::Model& model, int target, double share, int side) {
  const v1::Tensor& sorted = model.calibration().residuals();
  const int rows = sorted.columns(), rank = ConformalRank(share, rows);
  const auto own = [&] { return ShapeOf(model, target).FromNormal(side * NormalQuantile(share)); };
  if (rows == 0) return own();
  const int within = std::min(rank, rows);
  const double ranked = sorted.values(target * rows + (side > 0 ? within - 1 : rows - within));
  if (rank <= rows && !PilesUp(model, target, side)) return ranked;
  return side * std::max(side * own(), side * ranked);
}

void WriteInterval(const v1::Model& model, const TargetScale& scale, int target, size_t i,
                   Predictions& out) {
  const double level = out.options.interval_level;
  if (IsSymmetric(out)) {
    const double reach =
        std::sqrt(out.variance[i]) * IntervalWidth(model.calibration(), target, level);
    out.lower[i] = out.mean[i] - reach;
    out.upper[i] = out.mean[i] + reach;
    return;
  }
  const auto end = [&](int side) {
    const double error = ErrorBound(model, target, (1 + level) / 2, side);
    return scale.Clamp(scale.Restore(out.location[i] + out.deviation[i] * error));
  };
  out.lower[i] = end(-1);
  out.upper[i] = end(1);
}

class GaussianLikelihood : public Likelihood {
 public:
  const Traits& traits() const override { return traits_; }

  Var Expectation(const Network& network, const Moments& f, const Matrix& y,
                  const Draws&) const override {
    Tape& tape = f.mean.tape();
    return GaussianLogLikelihood(f.mean, f.nonparametric + f.parametric, tape.Constant(y),
                                 tape(network.noise_variance()));
  }

  void Summarise(const FastMoments& last, size_t row, size_t at, Latents& f,
                 simd::Buffer<double>&) const override {
    for (size_t t = 0, i = at * f.outputs; t < f.outputs; ++t, ++i) {
      f.moments[i] = AverageOverPaths(last, row, t);
      f.predictions[i] = f.moments[i].mean;
    }
  }

  Matrix Residuals(const LabelledLatents& rows) const override {
    return rows.y - Matrix::Map(rows.latents.predictions.data(), rows.y.rows(), rows.y.cols());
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
        mean = y.mean;
        stretch = y.variance / parts.total();
      }
      out.mean[i] = scale.Clamp(Extrapolate(ErrorsOf(model, t).mean_correction(), mean));
      out.variance_parametric[i] = stretch * parts.parametric;
      out.variance_nonparametric[i] = stretch * parts.nonparametric;
      out.variance_propagated[i] = stretch * parts.propagated;
      out.variance_noise[i] = stretch * parts.noise;
      out.variance[i] = out.variance_parametric[i] + out.variance_nonparametric[i] +
                        out.variance_propagated[i] + out.variance_noise[i];
      WriteInterval(model, scale, t, i, out);
      entropy += DistributionalEntropy(LatentVariance(model, f.moments[row * f.outputs + t], t));
      finite = finite && std::isfinite(out.upper[i] - out.lower[i] + out.variance[i]);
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

Var GaussianLogLikelihood(Var mean, Var variance, Var targets, Var noise) {
  const Var error = targets - mean;
  return -0.5 * Sum((error * error + variance) / noise + Log(2 * std::numbers::pi * noise));
}

double LatentVariance(const v1::Model& model, const PathAverage& output, int target) {
  const double scale = model.scaling().target_scale(target);
  return scale * scale * output.nonparametric;
}

double IntervalWidth(const v1::Calibration& calibration, int target, double level) {
  const int rows = calibration.residuals().columns();
  if (rows == 0) return NormalWidth(level);
  const double* residuals = calibration.residuals().values().data() + target * rows;
  const int rank = ConformalRank(level, rows);
  return rank <= rows ? residuals[rank - 1] : std::max(residuals[rows - 1], NormalWidth(level));
}

}  // namespace farpoint
