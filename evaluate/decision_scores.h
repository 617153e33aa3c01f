// How good a classifier's decisions are. A row's decision is the class of least expected cost, or
// without costs the likeliest. All `rows` must have been answered, and have a label.
#pragma once

#include <vector>

#include "data/table/subset.h"
#include "farpoint/predictions.h"

namespace farpoint {

// One class against the rest. All three scores are NaN if no row has the class.
struct ClassResult {
  size_t rows = 0;
  double precision = kMissing;  // 0 if the class is never decided on.
  double recall = kMissing;
  double average_precision = kMissing;  // Σ precision × the rise of recall, over the thresholds.
};

std::vector<ClassResult> ClassResults(const Predictions& answers, const Rows& labels,
                                      const Indices& rows);

// The mean cost of a row's decision, for these costs of missing each class. A class that the model
// does not know is always missed, at a cost of 1. With `reviewed`, a row that is sent to review
// costs the review and no more.
double MeanCost(const Predictions& answers, const Rows& labels, const Indices& rows,
                const std::vector<double>& costs, bool reviewed = false);

// What follows if the positive class is decided on from this probability up, and otherwise the best
// of the others.
struct ThresholdPoint {
  double threshold, cost, precision, recall;
};

// One point for each different probability, in descending order. Without costs, each mistake
// costs 1.
std::vector<ThresholdPoint> ThresholdCurve(const Predictions& answers, const Rows& labels,
                                           const Indices& rows);

}  // namespace farpoint
