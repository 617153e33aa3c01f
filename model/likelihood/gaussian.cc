#include "model/likelihood/gaussian.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "model/gp/normal.h"
#include "model/gp/ops.h"

namespace farpoint {
namespace {

class GaussianLikelihood : public Likelihood {
 public:
  const Traits& traits() const override { return traits_; }

  Var Expectation(const Network& network, const Moments& f, const Matrix& y,
                  const Draws&) const override {
    Tape& tape = f.mean.tape();
    return GaussianLogLikelihood(f.mean, f.nonparametric + f.parametric, tape.Constant(y),
                                 tape(network.noise_variance()));
  }

  bool Predict(const v1::Model& model, const Latent& f, size_t at, Predictions& out,
               simd::Buffer<double>&) const override {
    const int targets = model.schema().targets_size();
    double entropy = 0;
    bool finite = true;
    for (int t = 0; t < targets; ++t) {
      const PathAverage average = AverageOverPaths(f.last, f.row, t);
      const double scale = model.scaling().target_scale(t), square = scale * scale;
      const size_t i = at * targets + t;
      out.mean[i] = model.scaling().target_centre(t) + scale * average.mean;
      out.variance_parametric[i] = square * average.parametric;
      out.variance_nonparametric[i] = square * average.nonparametric;
      out.variance_propagated[i] = square * average.propagated;
      out.variance_noise[i] = square * model.noise_variance(t);
      out.variance[i] = out.variance_parametric[i] + out.variance_nonparametric[i] +
                        out.variance_propagated[i] + out.variance_noise[i];
      const double reach = std::sqrt(out.variance[i]) *
                           IntervalWidth(model.calibration(), t, out.options.interval_level);
      out.lower[i] = out.mean[i] - reach;
      out.upper[i] = out.mean[i] + reach;
      entropy += DistributionalEntropy(out.variance_nonparametric[i]);
      finite = finite && std::isfinite(out.upper[i] - out.lower[i]);
    }
    out.distributional_entropy[at] = entropy;
    return finite && std::isfinite(entropy);
  }

  double LogDensity(const Predictions& answers, size_t i, double y) const override {
    return NormalLogDensity(y - answers.mean[i], answers.variance[i]);
  }

  double Nonconformity(const Predictions& answers, size_t i, double y) const override {
    return std::abs(y - answers.mean[i]) / std::sqrt(answers.variance[i]);
  }

  std::vector<std::string_view> ScoreNames(const v1::Schema&) const override {
    return {"log_likelihood", "rmse", "mrae", "coverage"};
  }

 private:
  Traits traits_{.task = "regression",
                 .columns = {"mean", "variance", "variance_parametric", "variance_nonparametric",
                             "variance_propagated", "variance_noise", "lower", "upper"},
                 .conjugate = true};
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

double IntervalWidth(const v1::Calibration& calibration, int target, double level) {
  const int rows = calibration.residuals().columns();
  if (rows == 0) return NormalWidth(level);
  const double* residuals = calibration.residuals().values().data() + target * rows;
  const int rank = std::max(1, static_cast<int>(std::ceil(level * (rows + 1) - 1e-9)));
  return rank <= rows ? residuals[rank - 1] : std::max(residuals[rows - 1], NormalWidth(level));
}

}  // namespace farpoint
