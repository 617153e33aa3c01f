#include "model/predict/extrapolation.h"

#include <algorithm>
#include <cmath>

#include "model/gp/piecewise.h"
#include "model/gp/tensors.h"

namespace farpoint {

void Forecast(const v1::Model& model, double time, size_t row, Latents& f) {
  constexpr double kOldest = 1e6;
  const v1::Forecast& forecast = model.forecast();
  if (model.has_forecast() && model.schema().has_clock()) {
    f.ages[row] = std::isnan(time) ? 1
                                   : std::clamp((time - forecast.last_time()) / forecast.horizon(),
                                                0.0, kOldest);
  }
  for (int t = 0; t < model.scaling().levels_size(); ++t) {
    const v1::PiecewiseLinear& level = model.scaling().levels(t);
    const size_t i = row * f.outputs + t;
    f.levels[i] = Interpolate(level, std::isnan(time) ? HUGE_VAL : time);
    // Past its forecast the level is held, though its trend may well go on.
    if (!level.x().empty() && time > *level.x().rbegin())
      f.far_variances[i] += std::pow(Extrapolate(level, time) - f.levels[i], 2);
  }
  for (int t = 0; t < forecast.targets_size(); ++t) {
    const size_t i = row * f.outputs + t;
    f.corrections[i] = forecast.targets(t).memory_weight() * f.corrections[i] +
                       (forecast.targets(t).network_weight() - 1) * f.predictions[i];
  }
}

void AddFarVariances(const v1::Model& model, size_t row, Latents& f) {
  if (!model.has_input_range()) return;
  const simd::View<const double> range = ViewOf(model.input_range()),
                                 weights = ViewOf(model.linear_mean());
  for (size_t j = 0; j < range.columns; ++j) {
    const double x = f.inputs(row, j), beyond = std::max({range(0, j) - x, x - range(1, j), 0.0});
    for (size_t p = 0; beyond > 0 && p < f.outputs; ++p)
      f.far_variances[row * f.outputs + p] += std::pow(weights(j, p) * beyond, 2);
  }
}

}  // namespace farpoint
