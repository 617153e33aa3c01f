// The series that tell drift column by column. Every label comes from the model file.
#pragma once

#include <atomic>
#include <cmath>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "farpoint/predictor.h"
#include "model/drift/bins.h"
#include "server/monitoring/metric_families.h"

namespace farpoint::server {

// A column has at most 32 bins, each with four series, so these bound the series of a version.
inline constexpr size_t kMostWatchedFeatures = 100, kMostWatchedTargets = 10;
// In a wider model, a feature gets its series of gaps or of blame when it first has either.
inline constexpr int kMaxFeaturesFromLoad = 256;

// Gives the rules the history of the p-values, if the model has one.
void ExportPValueHistory(const v1::Model& model, Families& families);

// Thread-safe.
class DriftMetrics {
 public:
  // `model` must outlive this.
  DriftMetrics(const v1::Model& model, Families& families);

  // Counts the inputs of each row that could be read, and the predictions of each that has them.
  void Record(const Rows& rows, const Predictions& predictions) const;

 private:
  struct Column {
    Bins bins;
    size_t first_counter;
  };

  // Tells whether a feature's value has changed, and how long it may go without.
  struct Movement {
    // Takes the ends of a request's values.
    void Record(float lowest, float highest) const;

    v1::Runs runs;
    bool categorical;
    prometheus::Counter& changes;
    prometheus::Gauge& stuck_rows;
    mutable std::atomic<float> last = NAN;
  };

  // `role` is "feature" or "prediction", and `label` holds the column's name.
  std::vector<Column> Watch(const std::vector<Bins>& columns, const std::string& role,
                            const char* label, Families& families);
  prometheus::Counter& Gaps(int feature) const;
  void RecordGaps(const Rows& rows, const Predictions& predictions) const;

  const v1::Schema& schema_;
  prometheus::Family<prometheus::Counter>& gaps_;
  std::vector<prometheus::Counter*> counters_;  // One for each bin of each column.
  std::vector<Column> features_, predictions_;
  std::vector<std::unique_ptr<Movement>> movements_;  // For each of `features_`; null without runs.
};

}  // namespace farpoint::server
