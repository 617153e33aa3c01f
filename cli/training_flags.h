// The flags that `train` and `compare` share.
#pragma once

#include <string>

#include "cli/command.h"
#include "jobs/training.h"

namespace farpoint::cli {

struct TrainingFlags : TrainingRequest {
  void Declare(CLI::App& app);
  // Every file that is read.
  std::vector<std::string> DataFiles() const;
};

}  // namespace farpoint::cli
