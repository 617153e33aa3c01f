#pragma once

#include <string>
#include <vector>

#include "farpoint/v1/model.pb.h"

namespace farpoint {

// The changes of inputs and outputs that could break a caller of the older model, in words.
std::vector<std::string> BreakingChanges(const v1::ModelSummary& older,
                                         const v1::ModelSummary& newer);

}  // namespace farpoint
