#include "model/likelihood/counts.h"

#include <algorithm>
#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>
#include <utility>

#include "model/likelihood/log_link.h"

namespace farpoint {
namespace {

// The failures before `size` successes, each of this `chance`.
struct NegativeBinomial {
  explicit NegativeBinomial(const TargetSummary& target)
      : size(target.mean * target.mean /
             std::max(target.variance - target.mean, 1e-7 * target.mean * target.mean)),
        chance(size / (size + target.mean)) {}

  double UpTo(double count) const {
    return count < 0 ? 0 : Eigen::numext::betainc(size, count + 1, chance);
  }

  double size, chance;
};

class CountLikelihood : public LogLink {
 public:
  CountLikelihood() : LogLink(1, "counts: a negative binomial, under a log link") {}

 private:
  // The doubt about the rate joins its spread among rows.
  TargetSummary Summary(const v1::Dispersion& dispersion, const RateMoments& row) const override {
    return {row.mean, row.mean + row.mean * row.mean *
                                     std::expm1(std::log1p(dispersion.spread()) + row.doubt)};
  }

  double LogDensityOf(const TargetSummary& target, double y) const override {
    using Eigen::numext::lgamma;
    const double size = NegativeBinomial(target).size;
    return lgamma(y + size) - lgamma(size) - lgamma(y + 1) - size * std::log1p(target.mean / size) -
           y * std::log1p(size / target.mean);
  }

  std::array<double, 2> Cumulative(const TargetSummary& target, double y) const override {
    const NegativeBinomial counts(target);
    return {counts.UpTo(std::ceil(y) - 1), counts.UpTo(std::floor(y))};
  }

  double QuantileOf(const TargetSummary& target, double share) const override {
    constexpr double kLargestWhole = 1e15;
    const NegativeBinomial counts(target);
    double low = -1,
           high = std::min(std::floor(target.mean), kLargestWhole);  // It lies in (low, high].
    while (counts.UpTo(high) < share && high < kLargestWhole)
      low = std::exchange(high, 2 * high + 1);
    while (high - low > 1) {
      const double middle = std::floor((low + high) / 2);
      (counts.UpTo(middle) < share ? low : high) = middle;
    }
    return high;
  }
};

}  // namespace

const Likelihood& Counts() {
  static const auto* const kCounts = new CountLikelihood;
  return *kCounts;
}

}  // namespace farpoint
