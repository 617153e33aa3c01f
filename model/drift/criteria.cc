#include "model/drift/criteria.h"

#include <algorithm>
#include <cmath>

namespace farpoint {

Finding TestDistance(double distance, double ways, const Criteria& criteria) {
  const double spread = (1 / criteria.batch_rows + 1 / criteria.reference_rows) / 2;
  const double by_chance = std::sqrt(spread * std::log(ways / criteria.level));
  return {.size = distance,
          .limit = std::max(criteria.min_distance, by_chance),
          .p_value = std::min(1.0, ways * std::exp(-distance * distance / spread))};
}

Finding TestRareShare(double share, double expected, const Criteria& criteria) {
  constexpr double kRounding = 1e-12;  // 0.1² is a little over 0.01.
  const double spread = 1 / (2 * criteria.batch_rows) + 1 / criteria.reference_rows;
  const double by_chance =
      std::pow(std::sqrt(expected) + std::sqrt(-spread * std::log(criteria.level)), 2);
  const double least_rise = std::max(expected, std::pow(criteria.min_distance, 2) - kRounding);
  const double rise = std::max(0.0, std::sqrt(share) - std::sqrt(expected));
  return {.size = share,
          .limit = std::max(expected + least_rise, by_chance),
          .p_value = std::exp(-rise * rise / spread)};
}

}  // namespace farpoint
