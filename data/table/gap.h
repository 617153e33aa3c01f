#pragma once

#include <algorithm>
#include <cmath>

#include "farpoint/v1/schema.pb.h"

namespace farpoint {

// NaN, or a number that stands in for no reading.
inline bool IsGap(const v1::Feature& feature, double value) {
  return std::isnan(value) || std::ranges::count(feature.stand_ins(), value) > 0;
}

}  // namespace farpoint
