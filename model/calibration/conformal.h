// What the held-out rows promise about new ones.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "farpoint/status.h"
#include "farpoint/v1/model.pb.h"
#include "model/drift/p_value.h"

namespace farpoint {

// Of Calibration.scores_in_order, which travel with every summary of a model.
inline constexpr int kMostScoresInOrder = 10'000;

// The k for which a new value stays below the k-th of `rows` held-out ones with probability
// `share`. It may exceed `rows`.
inline int ConformalRank(double share, int rows) {
  return std::max(1, static_cast<int>(std::ceil(share * (rows + 1) - 1e-9)));
}

// No p-value is below 1 / (n + 1), so neither is a false-alarm rate.
inline double LowestRate(size_t rows) { return 1.0 / static_cast<double>(rows + 1); }
double RowsForRate(double rate);
absl::Status CheckRate(double false_alarm_rate, size_t rows);

}  // namespace farpoint
