// What would quietly spoil a model or its flag, found before training.
#pragma once

#include <string>
#include <vector>

#include "model/train/split.h"
#include "model/train/train.h"

namespace farpoint {

// Notes on rows that are in time order, wild values, and classes that the split leaves untrained.
std::vector<std::string> Advise(const TrainJob& job, const Split& split);

}  // namespace farpoint
