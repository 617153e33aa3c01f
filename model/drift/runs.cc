#include "model/drift/runs.h"

#include <algorithm>
#include <cmath>

namespace farpoint {
namespace {

constexpr double kNever = 1e15;

// Runs of equal values.
struct RunLengths {
  void Add(double length) {
    ++count;
    rows += length;
    longest = std::max(longest, length);
  }

  // If lengths are exponential, of a mean that is not known, the next exceeds n with the chance
  // (1 + n / rows)^-count. Real ones have longer tails, so it must also be half as long again as
  // the longest.
  double Limit(double level) const {
    if (count == 0) return kNever;
    return std::min(kNever, std::max(1.5 * longest, rows * std::expm1(-std::log(level) / count)));
  }

  double count = 0, rows = 0, longest = 0;
};

template <typename Visit>
void ForEachRun(std::span<const float> values, const Visit& visit) {
  for (size_t first = 0, end = 0; first < values.size(); first = end) {
    while (end < values.size() && values[end] == values[first]) ++end;
    visit(values[first], static_cast<double>(end - first));
  }
}

}  // namespace

v1::Runs FitRuns(std::span<const float> values, double level) {
  v1::Runs runs;
  double longest = 0;
  ForEachRun(values, [&](float value, double length) {
    if (length > longest) runs.set_resting_value(value);
    longest = std::max(longest, length);
  });
  RunLengths resting, others;
  ForEachRun(values, [&](float value, double length) {
    (value == runs.resting_value() ? resting : others).Add(length);
  });
  // A value that had one long run, by chance, is still like the others.
  RunLengths all{resting.count + others.count, resting.rows + others.rows, longest};
  runs.set_resting_rows(resting.count * resting.count < all.count ? all.Limit(level)
                                                                  : resting.Limit(level));
  runs.set_other_rows(others.Limit(level));
  return runs;
}

}  // namespace farpoint
