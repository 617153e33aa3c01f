// The further columns of `--detail`.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "farpoint/predictions.h"
#include "model/features/encoder.h"
#include "model/stages/fast_network.h"

namespace farpoint {

std::vector<std::string> DetailNames(const v1::Model& model);

// Writes those that the stages' `moments` hold, for one of their `rows` input rows, as answer `at`.
// Returns the part of its details that is left for the local relevances.
std::span<double> WriteMomentDetail(const v1::Model& model, std::span<const FastMoments> moments,
                                    size_t row, size_t rows, size_t at, Predictions& answers);

struct RelevanceScratch {
  simd::Buffer<double> nudged;
  FastNetwork::Scratch network;
};

// How much each feature matters at this row: the norm of ∂mean/∂input, both standardised. Only
// W(x) x is identifiable, not W(x), so this is taken from the whole model by central differences.
void LocalRelevance(const FastNetwork& network, const Encoder& encoder,
                    std::span<const double> inputs, std::span<double> relevance,
                    RelevanceScratch& scratch);

}  // namespace farpoint
