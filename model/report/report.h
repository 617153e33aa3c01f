#pragma once

#include <string>
#include <vector>

#include "model/evaluate/evaluation.h"

namespace farpoint {

// One HTML page that needs no other file and no network. Its size does not grow with the rows. The
// files must have been answered with PredictOptions::detail.
absl::StatusOr<std::string> RenderReport(const std::string& title, const Predictor& predictor,
                                         const Answered& test,
                                         const std::vector<Answered>& unfamiliar);

}  // namespace farpoint
