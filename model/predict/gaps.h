#pragma once

#include <span>

#include "model/features/encoder.h"
#include "model/predict/detail.h"

namespace farpoint {

// Adds to each of the P `variances` how far the network's mean may be off because the row's gaps
// were imputed: for each gap, E[(mean(x) - mean(imputed x))²] over the input's spread given the
// rest of the row, by Gauss-Hermite quadrature with three nodes.
void AddGapVariances(const FastNetwork& network, const Encoder& encoder, const v1::Scaling& scaling,
                     std::span<const double> row, std::span<const double> inputs,
                     std::span<const PathAverage> outputs, std::span<double> variances,
                     RelevanceScratch& scratch);

}  // namespace farpoint
