// Turns the content of an older file into today's message. No other code knows of older formats.
#pragma once

#include "farpoint/v1/checkpoint.pb.h"
#include "farpoint/v1/model.pb.h"

namespace farpoint {

// Each takes what was parsed from a file of that format, valid or not.
void Migrate(int format, v1::Model& model);
void Migrate(int format, v1::TrainingCheckpoint& checkpoint);

}  // namespace farpoint
