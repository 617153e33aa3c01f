// Whether a model is worse than an older one, by their answers to the same rows.
#pragma once

#include "evaluate/evaluation.h"

namespace farpoint {

// The paired difference of each score with its 95% interval, the segments that got worse, and the
// changes that could break a caller. `worse` is set if a score's whole interval lies beyond what
// training with another seed may lose. The models must have the same targets.
absl::StatusOr<Json> ComparisonJson(const TestRun& older, const TestRun& newer);

}  // namespace farpoint
