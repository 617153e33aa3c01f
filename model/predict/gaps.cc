#include "model/predict/gaps.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "model/store/shapes.h"

namespace farpoint {

void AddGapVariances(const FastNetwork& network, const Encoder& encoder, const v1::Model& model,
                     std::span<const double> values, size_t row, Latents& f,
                     RelevanceScratch& scratch) {
  if (NumericTargets(model.schema()) == 0) return;
  const std::span<const double> inputs = RowOf(f.inputs, row);
  constexpr double kNode = std::numbers::sqrt3, kWeight = 1.0 / 6;
  for (size_t j = 0; j < values.size(); ++j) {
    const double doubt = encoder.ImputationScale(values, j);
    if (doubt == 0) continue;
    const simd::View<double> nudged = scratch.nudged.Shape(2, inputs.size());
    for (size_t side = 0; side < 2; ++side) {
      std::ranges::copy(inputs, nudged.Row(side));
      for (size_t i = encoder.first_input(j); i < encoder.first_input(j + 1); ++i) {
        nudged(side, i) += (side == 0 ? kNode : -kNode) * doubt *
                           model.scaling().gap_deviations(static_cast<int>(i));
      }
    }
    const FastMoments& last = network.Forward(nudged, scratch.network).back();
    for (size_t p = 0, at = row * f.outputs; p < f.outputs; ++p, ++at) {
      for (size_t side = 0; side < 2; ++side) {
        f.gap_variances[at] +=
            kWeight * std::pow(AverageOverPaths(last, side, p).mean - f.moments[at].mean, 2);
      }
    }
  }
}

}  // namespace farpoint
