#include "model/predict/outputs.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "model/flag/conformal.h"
#include "model/simd/kernels.h"

namespace farpoint {
namespace {

// One output's term of eq. 104.
double Entropy(double variance) {
  return 0.5 * std::log(2 * std::numbers::pi * std::numbers::e * variance);
}

bool WriteRegression(const v1::Model& model, const FastMoments& last, size_t row, size_t at,
                     Predictions& out) {
  const int targets = model.schema().targets_size();
  double entropy = 0;
  bool finite = true;
  for (int t = 0; t < targets; ++t) {
    const PathAverage average = AverageOverPaths(last, row, t);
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
    entropy += Entropy(out.variance_nonparametric[i]);
    finite = finite && std::isfinite(out.upper[i] - out.lower[i]);
  }
  out.distributional_entropy[at] = entropy;
  return finite && std::isfinite(entropy);
}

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

bool WriteClassification(const FastMoments& last, size_t row, size_t at, Predictions& out,
                         simd::Buffer<double>& scratch) {
  const size_t classes = last.mean.columns;
  const std::span<double> probabilities(&out.probabilities[at * classes], classes);
  WriteProbabilities(last, row, probabilities, scratch);
  PathAverage sum;
  double entropy = 0;
  for (size_t c = 0; c < classes; ++c) {
    const PathAverage logit = AverageOverPaths(last, row, c);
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
  out.distributional_entropy[at] = classes * Entropy(out.variance_nonparametric[at]);
  return std::isfinite(entropy + sum.parametric + sum.propagated + out.distributional_entropy[at]);
}

}  // namespace

bool WriteOutputs(const v1::Model& model, const FastMoments& last, size_t row, size_t at,
                  Predictions& out, simd::Buffer<double>& scratch) {
  return model.schema().task() == v1::TASK_REGRESSION
             ? WriteRegression(model, last, row, at, out)
             : WriteClassification(last, row, at, out, scratch);
}

}  // namespace farpoint
