// The flag: how unlike the training rows a row is, whether that is an alarm, and what is to blame.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "farpoint/predictions.h"
#include "farpoint/rows.h"
#include "model/flag/support.h"

namespace farpoint {

// A run of rows, and what the rest of the predictor has made of them.
struct Tile {
  const Rows& rows;
  size_t first, count;
  simd::View<const double> inputs;  // count x D, as the model's encoder gives them
  std::span<const Encoder::Outcome> outcomes;
  std::span<const double> nonparametric;  // The last layer's h; empty without a network.
};

// Immutable and thread-safe.
class Detector {
 public:
  struct Scratch {
    SupportScratch support;
    std::vector<double> remaining;
    std::vector<int> order;
  };

  // Both must outlive it.
  static absl::StatusOr<std::unique_ptr<const Detector>> Create(const v1::Model& model,
                                                                const Encoder& encoder);

  // Whether the model can give the flag that the options ask for.
  absl::Status Check(const PredictOptions& options) const;

  // Writes the tile's scores, p-values, flags and blame. The entropy must be written already. Rows
  // that have an error are passed over, and are left for the caller to fail.
  void Flag(const Tile& tile, Predictions& out, Scratch& scratch) const;

 private:
  Detector(const v1::Model& model, const Encoder& encoder);

  void Blame(std::span<const double> row, std::span<const double> inputs, std::span<int> blamed,
             Scratch& scratch) const;

  const v1::Model& model_;
  const Encoder& encoder_;
  const bool uses_support_, uses_entropy_;
  std::unique_ptr<const Support> support_;
};

}  // namespace farpoint
