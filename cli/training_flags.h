// The flags that `train` and `compare` share.
#pragma once

#include <string>

#include "cli/command.h"
#include "jobs/training.h"

namespace farpoint::cli {

// DATA, --labels and every option of TrainOptions.
void DeclareTrainingFlags(CLI::App& app, TrainRequest& request);

}  // namespace farpoint::cli
