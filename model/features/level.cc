#include "model/features/level.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/table/clock.h"
#include "model/features/training_set.h"
#include "model/gp/cholesky.h"
#include "model/gp/piecewise.h"

namespace farpoint {
namespace {

// v(n + h) = line(n + h) + persistence^h (v(n) - line(n)), where the line is the least-squares one
// through the first n values, or their mean.
struct LevelRule {
  bool trend;
  double persistence;

  Eigen::ArrayXd Forecast(const Eigen::ArrayXd& known, Index count) const {
    const double middle = (known.size() - 1) / 2.0;
    const Eigen::ArrayXd steps = Eigen::ArrayXd::LinSpaced(known.size(), -middle, middle);
    const double slope = trend ? (steps * known).sum() / steps.square().sum() : 0;
    const double end = known.mean() + slope * middle;
    Eigen::ArrayXd next(count);
    for (Index h = 1; h <= count; ++h)
      next[h - 1] = end + slope * h + std::pow(persistence, h) * (known[known.size() - 1] - end);
    return next;
  }
};

// The ridge regression of y on x, with the penalty under which each stretch of the rows is best
// predicted from the others. It is 0 if none beats the mean.
Eigen::VectorXd ExplainedAcrossStretches(const Matrix& x, const Eigen::VectorXd& y) {
  constexpr Index kStretches = 5;
  Matrix joined(x.rows(), x.cols() + 2);
  joined << x, Matrix::Ones(x.rows(), 1), y;
  std::vector<Matrix> grams;
  grams.reserve(kStretches);
  for (Index k = 0; k < kStretches; ++k) {
    const Index first = x.rows() * k / kStretches;
    grams.push_back(
        Gram(Matrix(joined.middleRows(first, x.rows() * (k + 1) / kStretches - first))));
  }
  const Matrix whole = std::accumulate(grams.begin() + 1, grams.end(), grams[0]);
  // The weights, then -1 for y, so that the sum of squared errors is a quadratic form.
  const auto solve = [&](const Matrix& gram, double penalty) {
    const Index size = x.cols() + 1;
    Matrix system = gram.topLeftCorner(size, size);
    system.diagonal().head(x.cols()).array() += penalty * x.rows();
    const Matrix inverse = InverseCholesky(system, 1e-12).value_or(Matrix::Zero(size, size));
    Eigen::VectorXd weights(size + 1);
    weights << inverse.transpose() * (inverse * gram.col(size).head(size)), -1;
    return weights;
  };
  double least = HUGE_VAL, best = 0;
  for (const double penalty : {1e9, 10.0, 1.0, 0.1, 0.01}) {
    double squares = 0;
    for (const Matrix& gram : grams) {
      const Eigen::VectorXd weights = solve(whole - gram, penalty);
      squares += weights.dot(gram * weights);
    }
    if (squares < least) least = squares, best = penalty;
  }

  return x * solve(whole, best).head(x.cols());
}

struct LevelForecast {
  std::vector<double> values;
  double diffusion;  // The variance that it gains in a step, taken as a random walk's.
};

// The next `count` values of an evenly spaced series. It averages forecasts that fade to the mean
// or to a trend at several rates, each weighed by its errors from the earlier origins.
LevelForecast ForecastLevel(const std::vector<double>& values, size_t count) {
  const Eigen::ArrayXd v = Eigen::ArrayXd::Map(values.data(), std::ssize(values));
  const Index first_origin = std::max<Index>(2, v.size() / 3),
              reach = std::max<Index>(1, v.size() / 3);
  Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(count);
  constexpr double kTrendOdds = 0.3;  // Before the evidence.
  double total = 0, least_median = HUGE_VAL;
  for (const bool trend : {false, true}) {
    for (const double persistence : {0.0, 0.6, 0.9, 1.0}) {
      const LevelRule rule{trend, persistence};
      double squares = 1e-12;
      std::vector<double> per_step;
      for (Index origin = first_origin; origin < v.size(); ++origin) {
        const Index ahead = std::min(reach, v.size() - origin);
        const Eigen::ArrayXd misses =
            (rule.Forecast(v.head(origin), ahead) - v.segment(origin, ahead)).square();
        squares += misses.sum();
        for (Index h = 1; h <= ahead; ++h) per_step.push_back(misses[h - 1] / h);
      }
      std::ranges::sort(per_step);
      least_median = std::min(least_median, per_step[per_step.size() / 2]);
      // The likelihood of those errors, as if they were six independent ones.
      const double weight = std::pow(squares, -3) * (trend ? kTrendOdds : 1);
      sum += weight * rule.Forecast(v, sum.size());
      total += weight;
    }
  }
  sum /= total;
  // A median overlooks a single jump. It flatters, as the values are smoothed and the rule is the
  // best in hindsight; on simulated walks, this factor brings the coverage near its level.
  constexpr double kMedianOfChiSquared = 0.455, kOptimism = 2.5;
  return {{sum.begin(), sum.end()}, kOptimism * least_median / kMedianOfChiSquared};
}

}  // namespace

std::pair<std::vector<double>, AdditiveTerm> LevelTerm(const Dataset& data, const Indices& rows) {
  std::vector<double> times(rows.size());
  std::ranges::transform(rows, times.begin(), [&](size_t row) { return data.metadata.times[row]; });
  std::vector<double> sorted = times;
  std::ranges::sort(sorted);
  std::vector<double> knots = QuantileKnots(sorted, std::clamp<size_t>(rows.size() / 30, 7, 17));
  AdditiveTerm term(knots.size());
  for (const double time : times) term.AddRow(Locate(knots, time));
  return {std::move(knots), std::move(term)};
}

void FitLevels(const Dataset& data, const Indices& rows, v1::Scaling& scaling) {
  constexpr size_t kMostValues = size_t{1} << 22, kLeastKnots = 4;
  constexpr double kLeastEvidence = 3;
  scaling.clear_levels();
  scaling.clear_level_diffusions();
  if (!data.schema.in_time_order() || scaling.target_scale().empty() || HasLogLink(data.schema))
    return;
  const TrainingSet set(data, rows, scaling);
  Random random(0);
  Indices sample = set.Choose(kMostValues / (1 + set.encoder().inputs()), random);
  std::ranges::sort(sample);
  const auto [knots, term] = LevelTerm(data, sample);
  if (knots.size() < kLeastKnots) return;
  const Matrix x = set.Inputs(sample), targets = set.Targets(sample);
  // Backfitting is slow to part a trend from the seasons, so the linear part takes it at once.
  Matrix with_trend(x.rows(), x.cols() + 1);
  with_trend.leftCols(x.cols()) = x;
  for (Index i = 0; i < x.rows(); ++i) {
    with_trend(i, x.cols()) =
        4 * (data.metadata.times[sample[i]] - knots.front()) / (knots.back() - knots.front()) - 2;
  }
  for (int t = 0; t < scaling.target_scale_size(); ++t) {
    const std::vector<double> y(targets.col(t).begin(), targets.col(t).end());
    AdditiveModel model(with_trend, RowLikelihood::LeastSquares(y), {term});
    model.Fit(kLeastEvidence);
    // Inputs may act otherwise over months than over days, as the dew point does on smog. So they
    // get back what they can tell of the level in stretches that they have not seen.
    const Eigen::VectorXd linear =
        (x * model.weights().topRows(x.cols())).array() + model.weights()(x.cols() + 1, 0);
    const Eigen::VectorXd fitted = Eigen::VectorXd::Map(model.scores().data(), x.rows());
    const Eigen::VectorXd rest =
        targets.col(t) - linear - ExplainedAcrossStretches(x, fitted - linear);
    const std::vector<double> unexplained(rest.begin(), rest.end());
    const Matrix no_inputs(x.rows(), 0);
    AdditiveModel alone(no_inputs, RowLikelihood::LeastSquares(unexplained), {term});
    alone.Fit(kLeastEvidence);
    const std::vector<double>& values = alone.terms[0].values;
    v1::PiecewiseLinear& level = *scaling.add_levels();
    level.mutable_x()->Assign(knots.begin(), knots.end());
    level.mutable_y()->Assign(values.begin(), values.end());
    // It is followed for half as long again as it was seen, and then held. Without a clock every
    // later row gets the last value, so that is one for the near future.
    const size_t ahead = knots.size() / (Clock(data.schema).exists() ? 2 : 4);
    const double step = (knots.back() - knots.front()) / (knots.size() - 1);
    const LevelForecast forecast = ForecastLevel(values, ahead);
    scaling.add_level_diffusions(forecast.diffusion / step);
    for (const double value : forecast.values) {
      level.add_x(*level.x().rbegin() + step);
      level.add_y(value);
    }
  }
}

}  // namespace farpoint
