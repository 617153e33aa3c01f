#include "model/drift/criteria.h"

#include <numbers>

namespace farpoint {
namespace {

Finding TestShare(double share, double expected, double least, const Criteria& criteria) {
  // Past a right angle the limit goes on rising, out of any share's reach.
  const double angle = Angle(expected) + criteria.room, beyond = angle - std::numbers::pi / 2;
  const double room = (beyond > 0 ? 1 + beyond : std::sin(angle)) - std::sqrt(expected);
  const double odds = -std::log(criteria.level);
  const double spread =
      std::max(1 / (2 * criteria.batch_rows) + 1 / criteria.reference_rows, room * room / odds);
  const double by_chance = std::pow(std::sqrt(expected) + std::sqrt(spread * odds), 2);
  const double rise = std::max(0.0, std::sqrt(share) - std::sqrt(expected));
  return {.size = share,
          .limit = std::max(least, by_chance),
          .p_value = std::exp(-rise * rise / spread)};
}

}  // namespace

double Distance(std::span<const double> seen, std::span<const double> expected, bool ordered) {
  double total_excess = 0, excess_so_far = 0, widest = 0;
  for (size_t bin = 0; bin < seen.size(); ++bin) {
    const double excess = seen[bin] - expected[bin];
    total_excess += std::max(0.0, excess);
    excess_so_far += excess;
    widest = std::max(widest, std::abs(excess_so_far));
  }
  return std::min(1.0, ordered ? widest : total_excess);
}

Finding TestDistance(double distance, double ways, const Criteria& criteria) {
  const double odds = std::log(ways / criteria.level);
  const double spread = std::max((1 / criteria.batch_rows + 1 / criteria.reference_rows) / 2,
                                 criteria.room * criteria.room / odds);
  return {.size = distance,
          .limit = std::max(criteria.min_distance, std::sqrt(spread * odds)),
          .p_value = std::min(1.0, ways * std::exp(-distance * distance / spread))};
}

Finding TestRareShare(double share, double expected, const Criteria& criteria) {
  constexpr double kRounding = 1e-12;  // 0.1² is a little over 0.01.
  const double least_rise = std::max(expected, std::pow(criteria.min_distance, 2) - kRounding);
  return TestShare(share, expected, expected + least_rise, criteria);
}

Finding TestState(double share, double expected, const Criteria& criteria) {
  return TestShare(share, expected, expected * (1 + 20 * criteria.min_distance), criteria);
}

}  // namespace farpoint
