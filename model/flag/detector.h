// The flag: how unlike the training rows a row is, whether that is an alarm, and what is to blame.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "farpoint/predictions.h"
#include "farpoint/rows.h"
#include "model/flag/scorer.h"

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
    ScorerScratch view;
    simd::Buffer<double> inputs, warped, evidence, row;
    std::vector<Attribution> attributions, verdicts;
    std::vector<int> order;
  };

  // `model` must outlive it.
  static absl::StatusOr<std::unique_ptr<const Detector>> Create(const v1::Model& model);

  // Whether the model can give the flag that the options ask for.
  absl::Status Check(const PredictOptions& options) const;

  // Writes the tile's scores, p-values, flags and blame, and a guard's entropy. A network's entropy
  // must be written already. Rows that have an error are passed over, and are left for the caller
  // to fail.
  void Flag(const Tile& tile, Predictions& out, Scratch& scratch) const;

 private:
  // A view, and the line from its score to its evidence.
  struct WeightedScorer {
    std::unique_ptr<const Scorer> view;
    bool warped = false;
    double slope = 1, intercept = 0;
  };

  // A tile's rows as the views take them, and views x rows of evidence.
  struct ScoreMatrix {
    simd::View<const double> values, inputs, warped, evidence;
  };

  explicit Detector(const v1::Model& model);

  ScoreMatrix ScoreTile(const Tile& tile, Scratch& scratch) const;
  void Blame(const ScoreMatrix& matrix, size_t row, Scratch& scratch) const;
  double InUserUnits(int feature, double expected, bool warped) const;
  void WriteBlame(std::span<const double> row, size_t at, Predictions& out, Scratch& scratch) const;

  const v1::Model& model_;
  const v1::Views& views_;
  const Layout layout_;
  const bool uses_views_, uses_entropy_;
  std::vector<WeightedScorer> scorers_;
  std::vector<v1::PiecewiseLinear> unwarps_;  // The inverses of the warps.
  std::vector<const v1::Bounds*> bounds_;     // For each feature; null if it has none.
};

}  // namespace farpoint
