// Training's second step: the encoding of the rows, and the network's starting points.
#pragma once

#include "train/prepare/prepare.h"

namespace farpoint {

// A model with its schema and its encoding, but no network and no flag.
absl::StatusOr<v1::Model> EncodedModel(const Prepared& job);

// Gives an empty checkpoint its split, and an untrained model for each restart.
absl::Status Initialise(const Prepared& job, v1::TrainingCheckpoint& checkpoint);

}  // namespace farpoint
