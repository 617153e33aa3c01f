// Why a row got its prediction: Shapley values against the typical row, whose standardised inputs
// are all 0. A feature is one player, however many inputs it has.
#pragma once

#include <span>
#include <vector>

#include "model/features/encoder.h"
#include "model/likelihood/likelihood.h"

namespace farpoint {

// The features change from the typical row's to the row's own, one by one, and each is credited
// with the step that the network's prediction takes (Štrumbelj and Kononenko, 2010). Every order is
// paired with its reverse, which makes the result exact for interactions of two features (Mitchell
// et al., 2022). The orders are fixed, so a row always gets the same reasons. For F features, a row
// costs max(2 F, 48) passes through the network at most.
//
// Immutable and thread-safe.
class Shapley {
 public:
  static constexpr int kMostFeatures = 512;

  struct Scratch {
    simd::Buffer<double> blends, likelihood;
    FastNetwork::Scratch network;
    Latents latents;
    std::vector<double> values, effects, shares;
    std::vector<int> order;
  };

  static absl::Status Check(const v1::Model& model, int count);

  // All three must outlive it.
  Shapley(const v1::Model& model, const Encoder& encoder, const FastNetwork& network);

  // Writes the reasons of answer `at`, whose prediction is written already.
  void Write(std::span<const double> inputs, double exposure, size_t at, Predictions& out,
             Scratch& scratch) const;

 private:
  // Sets scratch.values: the prediction of `output` after 0 to F steps of each order.
  void Walk(std::span<const double> inputs, size_t output, Scratch& scratch) const;
  void ShareRemainder(std::span<const double> inputs, double remainder, Scratch& scratch) const;

  const v1::Model& model_;
  const Encoder& encoder_;
  const FastNetwork& network_;
  const Likelihood& likelihood_;
  std::vector<std::vector<int>> orders_;  // Of the features that have inputs.
};

}  // namespace farpoint
