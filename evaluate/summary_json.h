#pragma once

#include "evaluate/evaluation.h"

namespace farpoint {

// A model as `inspect` and `report` show it.
Json SummaryJson(const v1::ModelSummary& summary);

}  // namespace farpoint
