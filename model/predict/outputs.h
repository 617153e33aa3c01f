// From the last stage's moments on each path to what the user reads.
#pragma once

#include "farpoint/predictions.h"
#include "model/stages/fast_network.h"

namespace farpoint {

// Writes the prediction, the variance split and the distributional entropy of `row` of `last` as
// answer `at`. Returns whether they are all finite.
bool WriteOutputs(const v1::Model& model, const FastMoments& last, size_t row, size_t at,
                  Predictions& out, simd::Buffer<double>& scratch);

}  // namespace farpoint
