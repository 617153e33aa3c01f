#pragma once

#include <string>

#include "cli/test_run.h"

namespace farpoint::cli {

// If DATA looks like the rows that the model was trained on, says so and returns the warning.
// Otherwise returns nothing.
std::string WarnOfTrainingRows(const TestRun& run);

}  // namespace farpoint::cli
