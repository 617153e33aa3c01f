// The definition of drift: a change that is large enough to matter, and too large for chance.
// deploy/prometheus/recording_rules.yml states the same two limits in PromQL.
//
// A batch of n rows is compared with m reference rows. Both are samples, so both bring an error.
// The limits are tail bounds that hold for any distribution, ties included.
#pragma once

#include <cstddef>

namespace farpoint {

inline constexpr double kDefaultMinDistance = 0.1;

// The most that a batch without drift risks being called drift. Half goes to the two tests of the
// p-values, and half to the three tests of each column (Bonferroni).
inline constexpr double kFalseDriftRate = 0.01;
inline constexpr double kPValueLevel = kFalseDriftRate / 4;
inline double ColumnLevel(size_t columns) {
  return kFalseDriftRate / (6 * static_cast<double>(columns));
}

struct Criteria {
  double batch_rows, reference_rows;  // n and m
  double min_distance;
  double level;  // The chance that this one test may fire without drift.
};

struct Finding {
  double size = 0;   // A distance, or a share of the rows.
  double limit = 1;  // The least size that is drift. Over 1 if the rows are too few to tell.
  double p_value = 1;

  bool drift() const { return size >= limit; }
};

// For the widest excess of the batch's share over the reference's, among some sets of bins:
//   p ≤ ways · exp(−2 distance² / (1/n + 1/m)).
// Kolmogorov's distance has 2 ways (Dvoretzky, Kiefer and Wolfowitz), and total variation over k
// bins has 2^k (Bretagnolle, Huber and Carol).
Finding TestDistance(double distance, double ways, const Criteria& criteria);

// For the share of something rare, where a small change already matters:
//   p ≤ exp(−(√share − √expected)² / (1/2n + 1/m)),
// from Chernoff's bounds. The share must also double, and rise by min_distance².
Finding TestRareShare(double share, double expected, const Criteria& criteria);

}  // namespace farpoint
