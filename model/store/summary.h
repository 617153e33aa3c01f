#pragma once

#include "farpoint/v1/model.pb.h"

namespace farpoint {

v1::ModelSummary Summarize(const v1::Model& model);

}  // namespace farpoint
