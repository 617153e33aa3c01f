// The definition of drift: a change that is large enough to matter, and too large for chance.
// deploy/prometheus/recording_rules.yml states the same two limits in PromQL.
//
// A batch of n rows is compared with m reference rows. Both are samples, so both bring an error.
// The limits are tail bounds that hold for any distribution of independent rows, ties included.
// Where rows are not independent, their history gives more room: see history.h.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>

namespace farpoint {

inline constexpr double kDefaultMinDistance = 0.1;

// The most that a batch without drift risks being called drift. Half goes to the two tests of the
// p-values, and half to the three tests of each column (Bonferroni).
inline constexpr double kFalseDriftRate = 0.01;
inline constexpr double kPValueLevel = kFalseDriftRate / 4;
inline double ColumnLevel(size_t columns) {
  return kFalseDriftRate / (6 * static_cast<double>(columns));
}
// For each of a column's states, and its runs. The p-values leave more than these use: only one
// side of their distance counts.
inline double StateLevel(size_t columns) { return ColumnLevel(columns) / 100; }

struct Criteria {
  double batch_rows, reference_rows;  // n and m
  double min_distance;
  double level;     // The chance that this one test may fire without drift.
  double room = 0;  // From the history: a distance, or the rise in a share's angle.
};

struct Finding {
  double size = 0;   // A distance, or a share of the rows.
  double limit = 1;  // The least size that is drift. Over 1 if the rows are too few to tell.
  double p_value = 1;

  bool drift() const { return size >= limit; }
  double severity() const { return size / limit; }
};

// Kolmogorov's distance if the bins are `ordered`, and otherwise the total variation.
double Distance(std::span<const double> seen, std::span<const double> expected, bool ordered);

// A share varies about as much on this scale whether it is small or large.
inline double Angle(double share) { return std::asin(std::sqrt(std::min(share, 1.0))); }

// For the widest excess of the batch's share over the reference's, among some sets of bins:
//   p ≤ ways · exp(−2 distance² / (1/n + 1/m)).
// Kolmogorov's distance has 2 ways (Dvoretzky, Kiefer and Wolfowitz), and total variation over k
// bins has 2^k (Bretagnolle, Huber and Carol).
Finding TestDistance(double distance, double ways, const Criteria& criteria);

// For the share of something rare, where a small change already matters:
//   p ≤ exp(−(√share − √expected)² / (1/2n + 1/m)),
// from Chernoff's bounds. The share must also double, and rise by min_distance².
Finding TestRareShare(double share, double expected, const Criteria& criteria);

// The same bound for a state that training had. However rare it is, its share must multiply by
// 1 + 20 min_distance, which is 3 by default.
Finding TestState(double share, double expected, const Criteria& criteria);

}  // namespace farpoint
