#include "model/likelihood/softmax.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "farpoint/rows.h"
#include "model/gp/normal.h"
#include "model/likelihood/class_calibration.h"

namespace farpoint {
namespace {

// The average over paths of softmax(μ / √(1 + π (h + g) / 8)), which needs no sampling.
void WriteProbabilities(const FastMoments& last, size_t row, std::span<double> probabilities,
                        simd::Buffer<double>& scratch) {
  const size_t rows = last.mean.rows / last.paths;
  const simd::View<double> logits = scratch.Shape(last.paths, probabilities.size());
  for (size_t s = 0; s < last.paths; ++s) {
    const size_t i = s * rows + row;
    const std::span<double> path = RowOf(logits, s);
    for (size_t c = 0; c < path.size(); ++c) {
      const float variance = last.nonparametric(i, c) + last.parametric(i, c);
      path[c] = last.mean(i, c) / std::sqrt(1 + std::numbers::pi_v<float> / 8 * variance);
    }
    const double highest = std::ranges::max(path);
    for (double& logit : path) logit -= highest;
  }
  simd::Kernels<double>::Exp(Values(logits), 1, 1);
  std::ranges::fill(probabilities, 0);
  for (size_t s = 0; s < last.paths; ++s) {
    const std::span<double> path = RowOf(logits, s);
    const double share = 1 / (last.paths * std::accumulate(path.begin(), path.end(), 0.0));
    for (size_t c = 0; c < path.size(); ++c) probabilities[c] += share * path[c];
  }
}

class SoftmaxLikelihood : public Likelihood {
 public:
  const Traits& traits() const override { return traits_; }

  Var Expectation(const Network&, const Moments& f, const Matrix& y, const Matrix& weights,
                  const Draws& draws) const override {
    return SoftmaxLogLikelihood(Sample(f, draws).sample, y, weights);
  }

  void Summarise(const FastMoments& last, size_t row, size_t at, Latents& f,
                 simd::Buffer<double>& scratch) const override {
    for (size_t c = 0; c < f.outputs; ++c)
      f.moments[at * f.outputs + c] = AverageOverPaths(last, row, c);
    WriteProbabilities(last, row, {&f.predictions[at * f.outputs], f.outputs}, scratch);
  }

  Matrix Residuals(const LabelledLatents& rows) const override {
    const Latents& f = rows.latents;
    Matrix residuals = -Matrix::Map(f.predictions.data(), rows.y.rows(), f.outputs);
    for (Index i = 0; i < residuals.rows(); ++i)
      residuals(i, static_cast<Index>(rows.y(i, 0))) += 1;
    return residuals;
  }

  Matrix Offsets(const LabelledLatents& rows) const override {
    const Matrix probabilities =
        Matrix::Map(rows.latents.predictions.data(), rows.y.rows(), rows.latents.outputs);
    return FitLevelShift(probabilities, (probabilities + Residuals(rows)).colwise().sum()).biases;
  }

  std::string Refine(const LabelledLatents& training, const LabelledLatents& validation,
                     v1::Model& model) const override {
    *model.mutable_class_calibration() = FitClassCalibration(validation, model);
    // The shares of a series' classes move, and the newest rows show them best.
    if (!model.schema().in_time_order())
      MatchShares({&training, &validation}, *model.mutable_class_calibration());
    return "calibrated probabilities";
  }

  bool Predict(const v1::Model& model, const Latents& f, size_t row, size_t at,
               Predictions& out) const override {
    const size_t classes = f.outputs;
    const std::span<double> probabilities(&out.probabilities[at * classes], classes);
    std::copy_n(&f.predictions[row * classes], classes, probabilities.begin());
    if (model.has_class_calibration())
      CalibrateClasses(model.class_calibration(), f, row, probabilities);

    PathAverage sum;
    double entropy = 0;
    for (size_t c = 0; c < classes; ++c) {
      const PathAverage& logit = f.moments[row * classes + c];
      sum.parametric += logit.parametric;
      sum.nonparametric += logit.nonparametric;
      sum.propagated += logit.propagated;
      probabilities[c] = std::min(probabilities[c], 1.0);
      if (probabilities[c] != 0) entropy -= probabilities[c] * std::log(probabilities[c]);
    }
    out.predicted_class[at] =
        static_cast<int>(std::ranges::max_element(probabilities) - probabilities.begin());
    out.predictive_entropy[at] = entropy;
    out.variance_parametric[at] = sum.parametric / classes;
    out.variance_nonparametric[at] = sum.nonparametric / classes;
    out.variance_propagated[at] = sum.propagated / classes;
    // The logits share a kernel, so their terms are equal.
    out.distributional_entropy[at] =
        classes * DistributionalEntropy(out.variance_nonparametric[at]);
    return std::isfinite(entropy + sum.parametric + sum.propagated +
                         out.distributional_entropy[at]);
  }

  ExplainedOutput ExplainedOutputOf(const Predictions& answers, size_t at) const override {
    // Of two classes it is always the same one, so that an effect's sign has one meaning.
    const bool two = answers.probabilities.size() == 2 * answers.rows;
    const size_t label = two ? answers.positive_class : answers.predicted_class[at];
    return {label,
            answers.probabilities[at * (answers.probabilities.size() / answers.rows) + label]};
  }

  // A class that the model does not know has no density.
  double LogDensity(const Predictions& answers, size_t i, double y) const override {
    if (y == kUnseen) return kMissing;
    const size_t classes = answers.probabilities.size() / answers.rows;
    return std::log(std::max<double>(answers.probabilities[i * classes + static_cast<size_t>(y)],
                                     std::numeric_limits<float>::min()));
  }

  double Nonconformity(const Predictions&, size_t, double) const override { return kMissing; }

  std::vector<std::string_view> ScoreNames(const v1::Schema& schema) const override {
    if (schema.classes_size() == 2)
      return {"log_likelihood", "accuracy", "calibration_error", "auc"};
    return {"log_likelihood", "accuracy", "calibration_error"};
  }

 private:
  Traits traits_{.task = "classification", .initial_deviation = 0.3, .shared_covariance = true};
};

}  // namespace

const Likelihood& Softmax() {
  static const auto* const kSoftmax = new SoftmaxLikelihood;
  return *kSoftmax;
}

Var SoftmaxLogLikelihood(Var logits, const Matrix& labels, const Matrix& weights) {
  const Matrix gaps = logits.value().colwise() - logits.value().rowwise().maxCoeff();
  Matrix slope = gaps;  // Becomes one-hot minus softmax.
  simd::Kernels<double>::Exp(Values(slope), 1, 1);
  double total = 0;
  for (Index i = 0; i < gaps.rows(); ++i) {
    const auto label = static_cast<Index>(labels(i, 0));
    const double normaliser = slope.row(i).sum();
    total += weights(i, 0) * (gaps(i, label) - std::log(normaliser));
    slope.row(i) *= -weights(i, 0) / normaliser;
    slope(i, label) += weights(i, 0);
  }
  return RecordOp(Scalar(total), {logits},
                  [logits, slope = std::move(slope)](Matrix& d, const Matrix&) {
                    logits.AddGradient(d(0, 0) * slope);
                  });
}

}  // namespace farpoint
