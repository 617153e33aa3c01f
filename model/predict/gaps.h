#pragma once

#include <span>

#include "model/features/encoder.h"
#include "model/likelihood/latents.h"
#include "model/predict/detail.h"

namespace farpoint {

// Sets how far the network's mean of each numeric target may be off at one row of `f`, because gaps
// among its `values` were imputed. For each gap that is E[(mean(x) - mean(imputed x))²] over the
// input's spread given the rest of the row, by Gauss-Hermite quadrature with three nodes.
void AddGapVariances(const FastNetwork& network, const Encoder& encoder, const v1::Model& model,
                     std::span<const double> values, size_t row, Latents& f,
                     RelevanceScratch& scratch);

}  // namespace farpoint
