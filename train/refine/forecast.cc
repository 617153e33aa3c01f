#include "train/refine/forecast.h"

#include <algorithm>
#include <cmath>

#include "data/table/subset.h"
#include "farpoint/predictor.h"
#include "model/calibration/intervals.h"
#include "model/features/target.h"
#include "model/gp/maximise.h"
#include "model/gp/tensors.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

// N x T, in standardised units. A row without an answer or a target has an error of 0.
struct Errors {
  Eigen::ArrayXXd errors, deviations;
};

absl::StatusOr<Errors> ErrorsOn(const Dataset& data, const v1::Model& model, ThreadPool& pool) {
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Create(model));
  FARPOINT_ASSIGN_OR_RETURN(const Predictions answers,
                            predictor->Predict(data.inputs, {.allow_missing = true}, &pool));
  const Index rows = std::ssize(data.inputs), targets = GaussianTargets(model.schema());
  Errors made{Eigen::ArrayXXd::Zero(rows, targets), Eigen::ArrayXXd::Ones(rows, targets)};
  for (int t = 0; t < targets; ++t) {
    const TargetScale scale(model.scaling(), t);
    for (Index i = 0; i < rows; ++i) {
      const double error =
          scale.Standardise(data.targets[i][t]) - answers.location[i * targets + t];
      if (!std::isfinite(error)) continue;
      made.errors(i, t) = error;
      made.deviations(i, t) = answers.deviation[i * targets + t];
    }
  }
  return made;
}

v1::Forecast& StartForecast(double last_time, double horizon, v1::Model& model) {
  v1::Forecast& forecast = *model.mutable_forecast();
  forecast.Clear();
  forecast.set_last_time(last_time);
  forecast.set_horizon(horizon > 0 ? horizon : 1);
  for (int t = 0; t < GaussianTargets(model.schema()); ++t) {
    v1::TargetForecast& target = *forecast.add_targets();
    target.set_network_weight(1);
    target.set_memory_weight(1);
    target.set_inflation(1);
  }
  return forecast;
}

Eigen::ArrayXd Deviations(const Eigen::ArrayXd& x) { return x - x.mean(); }

}  // namespace

absl::Status FitForecast(const Dataset& later, double last_time, ThreadPool& pool,
                         v1::Model& model) {
  v1::Forecast& forecast = StartForecast(last_time, later.metadata.times.back() - last_time, model);
  const auto errors_with = [&](double network, double memory) {
    for (v1::TargetForecast& target : *forecast.mutable_targets()) {
      target.set_network_weight(network);
      target.set_memory_weight(memory);
    }
    return ErrorsOn(later, model, pool);
  };
  FARPOINT_ASSIGN_OR_RETURN(const Errors of_level, errors_with(0, 0));
  FARPOINT_ASSIGN_OR_RETURN(const Errors of_network, errors_with(1, 0));
  FARPOINT_ASSIGN_OR_RETURN(const Errors of_all, errors_with(1, 1));
  for (int t = 0; t < forecast.targets_size(); ++t) {
    // The later rows share one error of the level, which says nothing of the weights. They count
    // for a few independent rows against the prior.
    constexpr double kRows = 50, kPriorDeviation = 0.3;
    const Eigen::ArrayXd y = Deviations(of_level.errors.col(t)),
                         network = y - Deviations(of_network.errors.col(t)),
                         memory = y - network - Deviations(of_all.errors.col(t));
    const auto [a, b] = Maximise(std::array{1.0, 0.5}, [&](const std::array<double, 2>& w) {
      if (std::min(w[0], w[1]) < 0 || std::max(w[0], w[1]) > 1) return -HUGE_VAL;
      return -kRows / 2 * std::log((y - w[0] * network - w[1] * memory).square().mean() + 1e-12) -
             (std::pow(w[0] - 1, 2) + std::pow(w[1] - 0.5, 2) / 4) /
                 (2 * kPriorDeviation * kPriorDeviation);
    });
    v1::TargetForecast& target = *forecast.mutable_targets(t);
    target.set_network_weight(a);
    target.set_memory_weight(b);

    // The two halves have the mean ages 1/4 and 3/4. One origin says little, so the growth that
    // they show is averaged with a usual one.
    constexpr double kUsualGrowth = 0.25, kLeastGrowth = 0.1, kMostGrowth = 1;
    const Eigen::ArrayXd sizes = (of_all.errors.col(t) / of_all.deviations.col(t)).abs();
    const Index half = sizes.size() / 2;
    const double ratio = std::fmin(std::pow(sizes.tail(half).sum() / sizes.head(half).sum(), 2), 2);
    const double shown = std::clamp(4 * (ratio - 1) / (3 - ratio), 0.0, kMostGrowth);
    target.set_growth(std::max((shown + kUsualGrowth) / 2, kLeastGrowth));
  }
  return absl::OkStatus();
}

void Inflate(v1::Model& model) {
  if (!model.has_forecast() || !model.calibration().has_residuals_in_order()) return;
  Matrix residuals = ToMatrix(model.calibration().residuals_in_order());
  for (int t = 0; t < residuals.rows(); ++t) {
    const double square = std::clamp(residuals.row(t).squaredNorm() / residuals.cols(), 1e-4, 1e4);
    residuals.row(t) /= std::sqrt(square);
    v1::TargetForecast& target = *model.mutable_forecast()->mutable_targets(t);
    target.set_inflation(target.inflation() * square);
  }
  StoreResiduals(std::move(residuals), true, *model.mutable_calibration());
}

absl::Status FitLaterVariance(const Dataset& held_out, ThreadPool& pool, v1::Model& model) {
  constexpr size_t kLeastRows = 30;
  constexpr double kWeek = 7 * 24 * 3600;
  model.clear_forecast();
  const auto& features = model.scaling().features();
  int j = 0;
  while (j < features.size() &&
         (!features[j].has_timestamp() || model.schema().features(j).time_of_day()))
    ++j;
  if (j == features.size() || GaussianTargets(model.schema()) == 0 || held_out.targets.size() == 0)
    return absl::OkStatus();
  // The newer half, moved on by whole cycles.
  const v1::TimestampEncoding& times = features[j].timestamp();
  const double span = times.last() - times.first();
  const double longest = times.periods().empty() ? kWeek : *times.periods().rbegin();
  const double cycle = longest > kWeek ? 52 * kWeek : longest;
  Indices rows = AllRows(held_out.inputs.size());
  std::erase_if(rows,
                [&](size_t row) { return !(held_out.inputs[row][j] > times.last() - span / 2); });
  if (rows.size() < kLeastRows || !(span > 0)) return absl::OkStatus();
  Dataset data = Subset(held_out, rows);
  FARPOINT_ASSIGN_OR_RETURN(const Errors amid, ErrorsOn(data, model, pool));
  for (size_t i = 0; i < rows.size(); ++i) data.inputs[i][j] += cycle * std::ceil(span / cycle);
  FARPOINT_ASSIGN_OR_RETURN(const Errors after, ErrorsOn(data, model, pool));

  model.mutable_schema()->mutable_clock()->set_time(j);
  v1::Forecast& forecast = StartForecast(times.last(), span, model);
  for (int t = 0; t < forecast.targets_size(); ++t) {
    const double lost = (after.errors.col(t).square() - amid.errors.col(t).square()).mean();
    forecast.mutable_targets(t)->set_added_variance(std::max(lost, 0.0));
  }
  return absl::OkStatus();
}

}  // namespace farpoint
