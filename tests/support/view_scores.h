#pragma once

#include <vector>

#include "farpoint/rows.h"
#include "farpoint/v1/model.pb.h"

namespace farpoint::testing {

// The model, with a flag whose searches have no slack.
v1::Model WithExactSearch(v1::Model model);

// The score of a model's views, by the formulas of flag.proto in plain float64.
std::vector<double> ViewScores(const v1::Model& model, const Rows& rows);

}  // namespace farpoint::testing
