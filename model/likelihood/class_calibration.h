// Joins the network's class probabilities with the memory's, and calibrates them. likelihood.proto
// gives the formula.
#pragma once

#include <span>

#include "farpoint/v1/likelihood.pb.h"
#include "model/likelihood/latents.h"

namespace farpoint {

void CalibrateClasses(const v1::ClassCalibration& calibration, const Latents& f, size_t row,
                      std::span<double> probabilities);

// By the likelihood of held-out rows. Priors keep few rows, or a rare class's few, from moving far
// from the network's own probabilities.
v1::ClassCalibration FitClassCalibration(const LabelledLatents& held_out, bool with_memory);

}  // namespace farpoint
