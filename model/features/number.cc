// A number is one input. A skewed one is warped first, or its long tail would squeeze most rows
// into a corner of one lengthscale.
#include <algorithm>
#include <cmath>

#include "model/features/kind.h"
#include "model/gp/matrix.h"
#include "model/gp/normal.h"
#include "model/gp/piecewise.h"

namespace farpoint {
namespace {

// Skewed, or with heavy tails on both sides. Fewer rows could not tell.
bool NeedsWarp(std::span<const double> values) {
  constexpr size_t kLeastRows = 50;
  constexpr double kMostSkewness = 1, kMostKurtosis = 10;
  if (values.size() < kLeastRows) return false;
  Eigen::ArrayXd z = Eigen::ArrayXd::Map(values.data(), std::ssize(values));
  z -= z.mean();
  z /= std::sqrt(z.square().mean());
  return std::abs(z.cube().mean()) > kMostSkewness || z.square().square().mean() > kMostKurtosis;
}

class Number : public FeatureKind {
 public:
  void Fit(const v1::Feature&, std::span<const double> values, const EncodingOptions& options,
           v1::FeatureEncoding& encoding) const override {
    v1::NumberEncoding& number = *encoding.mutable_number();
    if (!options.warp || !NeedsWarp(values)) return;
    constexpr int kLeastKnots = 4;
    const v1::PiecewiseLinear warp = NormalScores(values, NormalQuantile(1 - 0.5 / values.size()));
    if (warp.x_size() >= kLeastKnots && IsFunction(warp)) *number.mutable_warp() = warp;
  }

  bool IsValid(const Encoded& encoded) const override {
    return encoded.encoding.has_number() && IsFunction(encoded.encoding.number().warp());
  }

  std::string Describe(const v1::FeatureEncoding& encoding) const override {
    return encoding.number().has_warp() ? "skewed, so warped" : "";
  }

  int Inputs(const v1::FeatureEncoding&) const override { return 1; }

  void Apply(const Encoded& encoded, double value, double* inputs) const override {
    inputs[0] = Extrapolate(encoded.encoding.number().warp(), value);
  }
};

}  // namespace

const FeatureKind& NumberKind() {
  static const auto* const kNumber = new Number;
  return *kNumber;
}

// The knots lie at even steps of z, so the tails get as many as the middle. Tied values go to the z
// of their middle rank.
v1::PiecewiseLinear NormalScores(std::span<const double> sorted, double reach) {
  constexpr int kKnots = 16;
  const double count = static_cast<double>(sorted.size());
  v1::PiecewiseLinear warp;
  for (int k = 0; k < kKnots; ++k) {
    const double share = NormalCdf(reach * (2.0 * k / (kKnots - 1) - 1));
    const double x = sorted[std::min(static_cast<size_t>(share * count), sorted.size() - 1)];
    if (k > 0 && !(x - *warp.x().rbegin() > 1e-9 * std::abs(x))) continue;
    const auto [low, high] = std::equal_range(sorted.begin(), sorted.end(), x);
    warp.add_x(x);
    warp.add_y(NormalQuantile((low - sorted.begin() + 0.5 * (high - low)) / count));
  }
  return warp;
}

}  // namespace farpoint
