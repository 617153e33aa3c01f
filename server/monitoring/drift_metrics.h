// The series that tell drift column by column. Every label comes from the model file.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "farpoint/predictor.h"
#include "model/drift/bins.h"
#include "server/monitoring/metric_families.h"

namespace farpoint::server {

// A column has at most 32 bins, each with two series, so these bound the series of a version.
inline constexpr size_t kMostWatchedFeatures = 100, kMostWatchedTargets = 10;
// In a wider model, a feature gets its series of gaps or of blame when it first has either.
inline constexpr int kMaxFeaturesFromLoad = 256;

// Thread-safe.
class DriftMetrics {
 public:
  // `model` must outlive this.
  DriftMetrics(const v1::Model& model, Families& families);

  // Counts the inputs and the predictions of each row that has no error.
  void Record(const Rows& rows, const Predictions& predictions) const;

 private:
  struct Column {
    Bins bins;
    size_t first_counter;
  };

  // `role` is "feature" or "prediction", and `label` holds the column's name.
  std::vector<Column> Watch(const std::vector<Bins>& columns, const std::string& role,
                            const char* label, Families& families);
  prometheus::Counter& Gaps(int feature) const;

  const v1::Schema& schema_;
  prometheus::Family<prometheus::Counter>& gaps_;
  std::vector<prometheus::Counter*> counters_;  // One for each bin of each column.
  std::vector<Column> features_, predictions_;
  std::vector<int> unwatched_;  // The other features, of which only the gaps are counted.
};

}  // namespace farpoint::server
