// The series of what a model predicts, how wrong it expects to be, and how wrong feedback finds it.
#pragma once

#include <cstddef>
#include <vector>

#include "farpoint/predictions.h"
#include "farpoint/v1/prediction.pb.h"
#include "server/monitoring/metric_families.h"

namespace farpoint::server {

// The probability of an answered row's predicted class.
inline double ChanceOfBeingRight(const Predictions& predictions, size_t row) {
  const size_t classes = predictions.probabilities.size() / predictions.rows;
  return predictions.probabilities[row * classes + predictions.predicted_class[row]];
}

// Thread-safe. A guard has none of these series.
class QualityMetrics {
 public:
  QualityMetrics(const v1::Schema& schema, Families& families);

  void Record(const Predictions& predictions) const;
  void Record(const v1::VersionScores& scores) const;

 private:
  using Counter = prometheus::Counter;

  // In regression, `real` and the expected ones are squared errors; for classes, correct rows.
  struct Target {
    Counter *labelled, *covered, *real, *expected_of_labelled, *expected;
  };
  // Counters only grow, so a sum of predictions is kept as its positive and its negative part.
  struct Sum {
    Counter *positive, *negative;
  };

  bool classes_;
  std::vector<Target> targets_;
  std::vector<Sum> predicted_;  // Of the first targets' means, or the first classes' probabilities.
};

}  // namespace farpoint::server
