// Joins the network's class probabilities with the memory's, and calibrates them. likelihood.proto
// gives the formula.
#pragma once

#include <span>
#include <vector>

#include "farpoint/v1/model.pb.h"
#include "model/likelihood/latents.h"

namespace farpoint {

void CalibrateClasses(const v1::ClassCalibration& calibration, const Latents& f, size_t row,
                      std::span<double> probabilities);

// By the likelihood of held-out rows. Priors keep few rows, or a rare class's few, from moving far
// from the network's own probabilities.
v1::ClassCalibration FitClassCalibration(const LabelledLatents& held_out, const v1::Model& model);

// Moves the biases until each class's probabilities add up to about its rows. Held-out rows alone
// have too few of a rare class to set its level.
void MatchShares(const std::vector<const LabelledLatents*>& parts,
                 v1::ClassCalibration& calibration);

// The biases that do so for N x C `probabilities` and the 1 x C `counts` of the classes, and what
// they gain in log-likelihood.
struct LevelShift {
  Matrix biases;
  double gain;
};
LevelShift FitLevelShift(const Matrix& probabilities, const Matrix& counts);

}  // namespace farpoint
