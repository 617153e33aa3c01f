#include "model/likelihood/amounts.h"

#include <algorithm>
#include <cmath>

#include "model/gp/normal.h"
#include "model/likelihood/log_link.h"

namespace farpoint {
namespace {

// The moments of log y, where y is not 0.
struct LogNormal {
  explicit LogNormal(const TargetSummary& target)
      : variance(std::max(
            std::log(target.positive * (1 + target.variance / target.mean / target.mean)), 1e-12)),
        mean(std::log(target.mean / target.positive) - variance / 2) {}

  double variance, mean;
};

class AmountLikelihood : public LogLink {
 public:
  AmountLikelihood() : LogLink(1.5, "amounts: zero or log-normal, under a log link") {}

 private:
  TargetSummary Summary(const v1::Dispersion& dispersion, const RateMoments& row) const override {
    constexpr double kLeastChance = 1e-9;
    const double events =
        std::exp(dispersion.intercept() + dispersion.rate_power() * std::log(row.rate) +
                 dispersion.exposure_power() * std::log(row.exposure));
    const double positive = std::clamp(-std::expm1(-events), kLeastChance, 1 - kLeastChance);
    return {row.mean,
            row.mean * row.mean * (std::exp(dispersion.spread() + row.doubt) / positive - 1),
            positive};
  }

  // At 0 it is a chance, and not a density.
  double LogDensityOf(const TargetSummary& target, double y) const override {
    if (y == 0) return std::log1p(-target.positive);
    const LogNormal size(target);
    return std::log(target.positive / y) + NormalLogDensity(std::log(y) - size.mean, size.variance);
  }

  std::array<double, 2> Cumulative(const TargetSummary& target, double y) const override {
    if (y == 0) return {0, 1 - target.positive};
    const LogNormal size(target);
    const double up_to =
        1 - target.positive * NormalCdf((size.mean - std::log(y)) / std::sqrt(size.variance));
    return {up_to, up_to};
  }

  double QuantileOf(const TargetSummary& target, double share) const override {
    constexpr double kLeastTail = 1e-13;
    const double above = (1 - share) / target.positive;
    if (above >= 1) return 0;
    const LogNormal size(target);
    return std::exp(size.mean -
                    std::sqrt(size.variance) * NormalQuantile(std::min(above, 1 - kLeastTail)));
  }
};

}  // namespace

const Likelihood& Amounts() {
  static const auto* const kAmounts = new AmountLikelihood;
  return *kAmounts;
}

}  // namespace farpoint
