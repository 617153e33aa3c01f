#pragma once

#include "train/prepare/prepare.h"

namespace farpoint {

// Gives the network the fewest noise paths that predict the validation rows as well. Each layer
// above the first runs once for each path, and most hidden layers are too sure to need many.
absl::Status ThinPaths(const Prepared& job, ThreadPool& pool, v1::Model& model);

}  // namespace farpoint
