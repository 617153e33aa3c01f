// How good predictions are, and how well a score tells unfamiliar rows from ordinary ones.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "data/table/subset.h"
#include "farpoint/predictions.h"
#include "farpoint/rows.h"

namespace farpoint {

// A score is NaN where it does not apply, or no row bears on it. All but the counts and the flagged
// rate go by the targets' weights.
struct Scores {
  size_t rows = 0;           // Those that were answered.
  size_t labelled_rows = 0;  // Those of them that have all their targets, which most scores need.
  double log_likelihood = kMissing;  // Mean log predictive density of all targets, in their units.
  double flagged_rate = kMissing;

  double rmse = kMissing;
  double mrae = kMissing;      // Mean of |y - mean| / |y| over non-zero y.
  double coverage = kMissing;  // The share of targets from `lower` to `upper`.

  // A class that the model does not know counts as a mistake, but has no likelihood.
  double accuracy = kMissing;
  double calibration_error = kMissing;  // Expected, over kConfidenceBins.
  double auc = kMissing;                // For two classes.

  // Mean of the interval's width, plus 2 / (1 - level) times any miss (Gneiting and Raftery, 2007).
  double interval_score = kMissing;

  // What the model itself expects over all `rows`, without their targets.
  double expected_rmse = kMissing, expected_accuracy = kMissing;
};

enum class RowSet { kAll, kFlagged, kUnflagged };

// Those of the answered rows that are in the set.
Indices RowsIn(RowSet set, const Predictions& predictions, Indices rows);

// Those of `rows` that have all their targets.
Indices WithTargets(Indices rows, const Rows& targets);

// `targets` may be empty or have gaps. Several targets are pooled, unless `target` picks one.
Scores Score(const v1::Schema& schema, const Predictions& predictions, const Rows& targets,
             RowSet set = RowSet::kAll, int target = -1);

// On some rows, which must have been answered.
Scores Score(const v1::Schema& schema, const Predictions& predictions, const Rows& targets,
             const Indices& rows, int target = -1);

// The log predictive density of a row's targets, or NaN if it has none.
double LogDensity(const v1::Schema& schema, const Predictions& predictions, const Rows& targets,
                  size_t row, int target = -1);

// The main scores that apply to `schema`, under the names that `farpoint evaluate` gives them.
std::vector<std::pair<std::string, double>> NamedScores(const v1::Schema& schema,
                                                        const Scores& scores);

inline constexpr int kConfidenceBins = 15;

// The rows whose predicted class had a probability in one of kConfidenceBins equal ranges.
struct ConfidenceBin {
  size_t rows = 0;
  double confidence = 0, accuracy = 0;  // Means over the rows.
  double weight = 0;                    // Their sum.
};

// The bins in ascending order. One with too few rows to show its accuracy joins its neighbour.
std::vector<ConfidenceBin> Reliability(const Predictions& predictions, const Rows& targets);

struct RocPoint {
  double false_positive_rate, true_positive_rate;
};

// A high score means positive, and an unfamiliar row is a positive one.
struct Separation {
  double auroc = kMissing;
  double fpr_at_95_tpr = kMissing;  // Negatives over the threshold that catches 95% of positives.
  std::vector<RocPoint> curve;      // From (0, 0) to (1, 1), a point for each different score.
};

// Leaves out NaN scores. The `weights` of the negatives and of the positives may be empty.
Separation Separate(const std::vector<double>& negatives, const std::vector<double>& positives,
                    const std::array<std::vector<double>, 2>& weights = {});

}  // namespace farpoint
