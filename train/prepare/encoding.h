// How the default model sees its rows and targets.
#pragma once

#include "train/prepare/prepare.h"

namespace farpoint {

// Sets the model's scaling: the features' encodings, the targets' transforms, the effects and the
// imputation. With `--plain` it is the papers' standardisation alone.
absl::Status FitEncoding(const Prepared& job, v1::Model& model);

// An older model's bound on a target is none, if the job's targets pass it.
void LiftPassedBounds(const Prepared& job, v1::Scaling& scaling);

}  // namespace farpoint
