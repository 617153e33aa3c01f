#pragma once

#include <algorithm>

#include "farpoint/v1/model.pb.h"

namespace farpoint {

// (1 + #{held-out scores >= score}) / (n + 1).
inline double PValue(const v1::Calibration& calibration, double score) {
  const auto& scores = calibration.ood_scores();
  return (1.0 + (scores.end() - std::ranges::lower_bound(scores, score))) / (scores.size() + 1);
}

}  // namespace farpoint
