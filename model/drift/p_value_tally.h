// Whether rows, taken whole, are as familiar as the calibration rows. If they are, their p-values
// are uniform. This sees a broken relation between columns, which no single column shows.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "farpoint/predictions.h"
#include "farpoint/v1/batch_summary.pb.h"
#include "farpoint/v1/model.pb.h"
#include "model/drift/criteria.h"

namespace farpoint {

struct PValueVerdict {
  Finding flagged;  // The share of rows that are flagged, those with an error included.
  Finding low;      // How far the p-values lie below uniform.
  Finding high;     // How far above.
  // The flagged share, as if the rows were independent. A series' history may excuse it as an
  // episode.
  Finding flagged_without_history;

  bool unfamiliar() const { return flagged.drift() || low.drift(); }
  // As the training rows are, or a narrower mix of rows than training had.
  bool too_familiar() const { return high.drift(); }
};

// How the p-values of held-out stretches differ, for a series in which some column has a history.
// Its first state is the flagged rows.
v1::History PValueHistory(const v1::Model& model);

class PValueTally {
 public:
  // The answer must be at the model's own false-alarm rate.
  void Add(const Predictions& answers, size_t row);

  void Summarise(v1::BatchSummary& summary) const;
  // False, with nothing added, if the summary does not fit.
  bool Merge(const v1::BatchSummary& part);

  // Finds nothing without rows or without a calibration.
  PValueVerdict Judge(const v1::Calibration& calibration, const v1::History& history,
                      double min_distance = kDefaultMinDistance) const;

 private:
  static constexpr int kBins = 100;

  int64_t rows_ = 0, flagged_ = 0, scored_ = 0;
  std::array<int64_t, kBins> counts_{};  // Bin k holds the p-values up to (k + 1) / kBins.
};

// For all of `answers`.
PValueVerdict JudgePValues(const v1::Model& model, const Predictions& answers);

}  // namespace farpoint
