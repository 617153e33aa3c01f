#include "model/predict/gaps.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace farpoint {

void AddGapVariances(const FastNetwork& network, const Encoder& encoder, const v1::Scaling& scaling,
                     std::span<const double> row, std::span<const double> inputs,
                     std::span<const PathAverage> outputs, std::span<double> variances,
                     RelevanceScratch& scratch) {
  constexpr double kNode = std::numbers::sqrt3, kWeight = 1.0 / 6;
  for (size_t j = 0; j < row.size(); ++j) {
    const double doubt = encoder.Doubt(row, j);
    if (doubt == 0) continue;
    const simd::View<double> nudged = scratch.nudged.Shape(2, inputs.size());
    for (size_t side = 0; side < 2; ++side) {
      std::ranges::copy(inputs, nudged.Row(side));
      for (size_t i = encoder.first_input(j); i < encoder.first_input(j + 1); ++i) {
        nudged(side, i) +=
            (side == 0 ? kNode : -kNode) * doubt * scaling.gap_deviations(static_cast<int>(i));
      }
    }
    const FastMoments& last = network.Forward(nudged, scratch.network).back();
    for (size_t p = 0; p < variances.size(); ++p) {
      for (size_t side = 0; side < 2; ++side) {
        variances[p] +=
            kWeight * std::pow(AverageOverPaths(last, side, p).mean - outputs[p].mean, 2);
      }
    }
  }
}

}  // namespace farpoint
