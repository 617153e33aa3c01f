// What keeps the page's size from growing with the rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "data/table/subset.h"

namespace farpoint {

inline constexpr size_t kMaxPoints = 1000;

// At most kMaxPoints of `all`, evenly spaced, with the first and the last.
template <typename T>
std::vector<T> Thin(const std::vector<T>& all) {
  if (all.size() <= kMaxPoints) return all;
  std::vector<T> some;
  some.reserve(kMaxPoints);
  for (size_t i = 0; i < kMaxPoints; ++i) {
    some.push_back(all[i * (all.size() - 1) / (kMaxPoints - 1)]);
  }
  return some;
}

// The finite values, in ascending order, of one column of a row-major matrix.
inline std::vector<double> Sorted(const std::vector<double>& matrix,
                                  const std::vector<size_t>& rows, size_t width = 1,
                                  size_t column = 0) {
  std::vector<double> values;
  for (const size_t row : rows) {
    if (const double value = matrix[row * width + column]; std::isfinite(value)) {
      values.push_back(value);
    }
  }
  std::ranges::sort(values);
  return values;
}

inline double SortedQuantile(const std::vector<double>& sorted, double level) {
  return sorted.empty() ? kMissing : sorted[std::lround(level * (sorted.size() - 1))];
}

}  // namespace farpoint
