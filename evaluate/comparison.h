// The release gate: how a model compares with an older one, by their answers to the same rows.
#pragma once

#include <string>

#include "evaluate/evaluation.h"

namespace farpoint {

struct ComparisonOptions {
  std::string older_name;
  // Says, as Folds reads them, whether the test rows are in time order or in groups.
  Dataset layout;
};

// The models must have the same targets, and have answered the same rows.
absl::Status CheckComparable(const TestRun& older, const TestRun& newer);

// The verdict with its reasons, the paired difference of each score with its 95% interval, the
// segments that got worse, and the changes that could break a caller. Without files of unfamiliar
// rows, the flags are compared on planted faults.
absl::StatusOr<Json> ComparisonJson(const TestRun& older, const TestRun& newer,
                                    const ComparisonOptions& options, ThreadPool& pool);

}  // namespace farpoint
