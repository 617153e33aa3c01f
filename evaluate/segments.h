#pragma once

#include "data/table/folds.h"
#include "evaluate/evaluation.h"

namespace farpoint {

// The categories and quarters of the older model's inputs in which the log-likelihood fell, or a
// guard flags more, worst first. Both models answered `rows`. The intervals hold for all segments
// at once (Bonferroni).
Json WorseSegments(const TestRun& older, const TestRun& newer, const Folds& folds, Indices rows);

}  // namespace farpoint
