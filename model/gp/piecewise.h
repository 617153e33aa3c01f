// Piecewise-linear functions, given by their points.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "absl/types/span.h"
#include "farpoint/v1/tensor.pb.h"

namespace farpoint {

// A place among ascending knots: a share `weight` of the way from knot `index` to the next.
struct Place {
  size_t index = 0;
  double weight = 0;

  double Of(const double* values) const {
    return weight == 0 ? values[index]
                       : values[index] + weight * (values[index + 1] - values[index]);
  }
};

// How many of the ascending values `before` holds for. It has no branch, since none could be
// foreseen.
template <typename Predicate>
size_t CountLeading(absl::Span<const double> values, Predicate before) {
  constexpr size_t kFew = 8;  // These are quicker compared all at once than one after another.
  size_t first = 0, count = values.size();
  for (; count > kFew; count -= count / 2)
    first += count / 2 * before(values[first + count / 2 - 1]);
  size_t leading = first;
  for (size_t i = first; i < first + count; ++i) leading += before(values[i]);
  return leading;
}

// Beyond the ends, the end knot. There must be a knot.
inline Place Locate(absl::Span<const double> knots, double x) {
  const size_t above = CountLeading(knots, [x](double knot) { return !(x < knot); });
  if (above == 0) return {};
  if (above == knots.size()) return {above - 1};
  return {above - 1, (x - knots[above - 1]) / (knots[above] - knots[above - 1])};
}

// Whether they ascend, in steps that float64 can hold.
inline bool AreKnots(absl::Span<const double> x) {
  const auto wrong = [](double a, double b) { return !(a < b && std::isfinite(b - a)); };
  return std::ranges::adjacent_find(x, wrong) == x.end() && (x.empty() || std::isfinite(x[0]));
}

inline bool IsFunction(const v1::PiecewiseLinear& f) {
  return f.x_size() == f.y_size() && AreKnots(f.x()) &&
         std::ranges::all_of(f.y(), [](double y) { return std::isfinite(y); });
}

// Constant beyond its ends, and 0 without points.
inline double Interpolate(const v1::PiecewiseLinear& f, double x) {
  return f.x().empty() ? 0 : Locate(f.x(), x).Of(f.y().data());
}

// The end pieces go on without bound. With fewer than two points it is the identity.
inline double Extrapolate(const v1::PiecewiseLinear& f, double x) {
  if (f.x_size() < 2) return x;
  const int i = std::min<int>(Locate(f.x(), x).index, f.x_size() - 2);
  return Place{static_cast<size_t>(i), (x - f.x(i)) / (f.x(i + 1) - f.x(i))}.Of(f.y().data());
}

// Up to `count` different values at even steps of rank through `sorted`, with its two ends.
inline std::vector<double> QuantileKnots(absl::Span<const double> sorted, size_t count) {
  std::vector<double> knots;
  for (size_t k = 0; k < count && !sorted.empty(); ++k) {
    const double value = sorted[k * (sorted.size() - 1) / (count - 1)];
    if (knots.empty() || value > knots.back()) knots.push_back(value);
  }
  return knots;
}

}  // namespace farpoint
