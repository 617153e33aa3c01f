// What would quietly spoil a model or its flag, found before training.
#pragma once

#include <string>
#include <vector>

#include "train/prepare/split.h"
#include "train/train.h"

namespace farpoint {

// Notes on  constant columns,  a split with untrained
// classes or few groups, and a warm start that loses its older rows.
std::vector<std::string> Advise(const TrainJob& job, const Split& split);

}  // namespace farpoint
