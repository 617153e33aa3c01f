// How long a run may go on, and whether it fits the machine.
#pragma once

#include <cstdint>

#include "train/options.h"

namespace farpoint {

// The steps that a default run of this model may take: more for more rows, within a fixed amount of
// arithmetic unless the user chose its size. It is not a time, so that runs can be repeated.
int64_t StepBudget(const v1::Model& model, const TrainOptions& given);

// The steps that `learn` may spend on fitting this model's network again: a few seconds' worth.
int64_t BriefStepBudget(const v1::Model& model);

// Fails if a model with these resolved options would take more memory to train than this process
// may have.
absl::Status CheckMemoryNeed(const v1::Model& model);

}  // namespace farpoint
