// What the user should know of a run's options, and of how it came out.
#pragma once

#include <string>
#include <vector>

#include "train/prepare/prepare.h"

namespace farpoint {

// A note for the options that were given, but do nothing for this model.
std::vector<std::string> NoteIdleOptions(const TrainOptions& options, const v1::Model& model);

// A warning if the held-out rows are predicted no better than by a constant.
std::vector<std::string> NoteUselessModel(const Prepared& job, const Scores& held_out);

}  // namespace farpoint
