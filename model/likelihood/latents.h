#pragma once

#include <span>
#include <vector>

#include "model/stages/fast_network.h"

namespace farpoint {

// The memory's variance at one row, in units of its residual scales, if it has any.
struct LocalVariance {
  double doubt = 0;    // Of its correction.
  double scatter = 0;  // Of the noise among the neighbours.
  // How much the neighbours leave to the network's own variance: 1 far from them, 0 among many.
  double fade = 1;
};

// What a model knows of its P outputs f at N rows, before the likelihood turns that into answers.
struct Latents {
  void Reset(simd::View<const double> new_inputs, size_t new_outputs) {
    inputs = new_inputs;
    outputs = new_outputs;
    moments.resize(inputs.rows * outputs);
    for (auto* matrix : {&predictions, &corrections, &levels, &gap_variances, &far_variances}) {
      matrix->assign(inputs.rows * outputs, 0);
    }
    locals.assign(inputs.rows, {});
    ages.assign(inputs.rows, 0);
    exposures.assign(inputs.rows, 1);
  }

  simd::View<const double> inputs;  // N x D
  size_t outputs = 0;               // P
  // All N x P.
  std::vector<PathAverage> moments;
  std::vector<double> predictions;    // The network's: standardised means, rates, or probabilities.
  std::vector<double> corrections;    // What the memory adds to them.
  std::vector<double> levels;         // What the time adds.
  std::vector<double> far_variances;  // From what a line would add beyond the training rows.
  std::vector<double> gap_variances;  // From not knowing the inputs that were imputed.
  std::vector<LocalVariance> locals;  // N
  std::vector<double> ages;           // N: the time since the last training row, in horizons.
  std::vector<double> exposures;      // N
};

// Rows of training or validation.
struct LabelledLatents {
  Latents latents;
  Matrix y;                 // N x T standardised targets, or N x 1 classes.
  double independence = 1;  // Groups for each row, or 1 if each row stands alone.
};

}  // namespace farpoint
