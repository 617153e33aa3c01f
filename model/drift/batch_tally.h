// A batch of rows, counted in constant memory, and the verdict on it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "farpoint/predictions.h"
#include "farpoint/rows.h"
#include "farpoint/v1/model.pb.h"
#include "model/drift/column_tally.h"
#include "model/drift/p_value_tally.h"

namespace farpoint {

// What batches are compared with.
struct Baseline {
  // `model` must outlive it.
  explicit Baseline(const v1::Model& model);

  const v1::Calibration& calibration;
  std::vector<Bins> features, predictions;
};

struct ColumnVerdict {
  const Bins* bins;  // In the baseline.
  bool drift;
  double distance, limit;
  double p_value;  // The least of its tests', before any correction for their number.
  double missing_rate;
  std::string change;
};

struct Verdict {
  int64_t rows, bad_rows;
  bool drift;
  bool calibrated;  // Otherwise `p_values` says nothing.
  PValueVerdict p_values;
  std::vector<ColumnVerdict> columns;  // Those with drift first; then by distance.
  // These follow from the inputs, and from the date too, so they have no say in `drift`.
  std::vector<ColumnVerdict> predictions;
};

class BatchTally {
 public:
  // `baseline` must outlive it.
  explicit BatchTally(const Baseline& baseline);

  // `texts` has the row's cell for each feature, or an empty text; they name new categories.
  void Add(const Rows& rows, const Predictions& answers, size_t row,
           std::span<const std::string_view> texts);

  Verdict Judge(double min_distance) const;

  size_t bytes() const;

 private:
  const Baseline* baseline_;
  int64_t rows_ = 0, bad_rows_ = 0;
  PValueTally p_values_;
  std::vector<ColumnTally> features_, predictions_;
};

}  // namespace farpoint
