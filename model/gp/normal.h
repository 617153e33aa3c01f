// The normal distribution's formulas.
#pragma once

#include <cmath>
#include <numbers>

namespace farpoint {

// log N(error | 0, variance).
inline double NormalLogDensity(double error, double variance) {
  return -(std::log(2 * std::numbers::pi * variance) + error * error / variance) / 2;
}

// One output's term of the distributional differential entropy (Popescu et al., eq. 104):
// ½ log(2πe h), for its non-parametric variance h.
inline double DistributionalEntropy(double nonparametric) {
  return 0.5 * std::log(2 * std::numbers::pi * std::numbers::e * nonparametric);
}

// The z for which ±z deviations hold a `level` share. It solves erf(z / √2) = level by Newton's
// steps, which rise to the root since erf is concave.
inline double NormalWidth(double level) {
  double x = 0;
  for (double step = 1; step > 1e-12; x += step) {
    step = (std::erfc(x) - (1 - level)) * std::exp(x * x) / (2 * std::numbers::inv_sqrtpi);
  }
  return x * std::numbers::sqrt2;
}

inline double NormalCdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

inline double NormalQuantile(double share) {
  return std::copysign(NormalWidth(std::abs(2 * share - 1)), share - 0.5);
}

}  // namespace farpoint
