// A batch of rows, counted in constant memory, and the verdict on it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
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

  const v1::Calibration* calibration;  // An empty one leaves the p-values untested.
  v1::History p_values;
  int64_t stretch_rows;  // As in Profile.
  std::vector<Bins> features, predictions;
};

struct ColumnVerdict {
  const Bins* bins;  // In the baseline.
  const ColumnTally* tally;
  bool drift;
  double severity;  // The largest of its changes as a multiple of its limit.
  double distance, limit;
  double p_value;  // The least of its tests', before any correction for their number.
  double missing_rate;
  std::string change;
  std::optional<double> effect;  // On a row's prediction, if that has been worked out.
};

struct Verdict {
  int64_t rows, bad_rows;
  bool drift;
  bool calibrated;  // Otherwise `p_values` says nothing.
  // Otherwise ordinary batches of this length may differ more than the limits allow for.
  bool enough_history;
  PValueVerdict p_values;
  std::vector<ColumnVerdict> columns;  // Those with drift first; then by distance.
  // These follow from the inputs, and from the date too, so they have no say in `drift`.
  std::vector<ColumnVerdict> predictions;
};

class BatchTally {
 public:
  // `baseline` must outlive it.
  explicit BatchTally(const Baseline& baseline);

  // `texts` has the row's cell for each feature, or an empty text; they name new or respelt
  // categories.
  void Add(const Rows& rows, const Predictions& answers, size_t row,
           std::span<const std::string_view> texts);

  v1::BatchSummary Summary() const;
  // False if the summary does not fit the baseline. The tally is then spoilt.
  bool Merge(const v1::BatchSummary& part);

  // The verdict points into the tally.
  Verdict Judge(double min_distance) const;

  size_t bytes() const;

 private:
  const Baseline* baseline_;
  int64_t rows_ = 0, bad_rows_ = 0;
  PValueTally p_values_;
  std::vector<ColumnTally> features_, predictions_;
};

}  // namespace farpoint
