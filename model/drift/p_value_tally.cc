#include "model/drift/p_value_tally.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "model/drift/history.h"
#include "model/drift/p_value.h"

namespace farpoint {
namespace {

// The share of ordinary rows whose p-value is at most `level`. It is `level`, unless scores tie:
// a tie counts against the row, so tied rows all have the p-value of the lowest among them.
double OrdinaryShare(const v1::Calibration& calibration, double level) {
  const auto& scores = calibration.ood_scores();
  const int under = static_cast<int>((1 - level) * scores.size());
  const auto first_above = std::ranges::upper_bound(scores, scores[under]);
  return static_cast<double>(scores.end() - first_above) / scores.size();
}

}  // namespace

v1::History PValueHistory(const v1::Model& model) {
  constexpr int kDeciles = 10;
  const v1::Calibration& calibration = model.calibration();
  const auto has_history = [](const v1::Distribution& column) {
    return column.states().history().stretch_rows() > 0;
  };
  if (!model.schema().in_time_order() ||
      std::ranges::none_of(model.profile().features(), has_history))
    return {};
  std::vector<uint8_t> states;
  for (const double score : calibration.scores_in_order()) {
    const double p = PValue(calibration, score);
    states.push_back(p <= calibration.false_alarm_rate() ? 0 : std::ceil(p * kDeciles));
  }
  return FitHistory(states, kDeciles + 1, /*ordered=*/true, /*dependent=*/true);
}

void PValueTally::Add(const Predictions& answers, size_t row) {
  ++rows_;
  flagged_ += answers.is_ood[row] == 1;
  if (const double p = answers.ood_p_value[row]; p > 0) {  // Not NaN.
    ++scored_;
    ++counts_[static_cast<size_t>(std::ceil(p * kBins)) - 1];
  }
}

void PValueTally::Summarise(v1::BatchSummary& summary) const {
  summary.set_flagged_rows(flagged_);
  summary.mutable_p_value_counts()->Assign(counts_.begin(), counts_.end());
}

bool PValueTally::Merge(const v1::BatchSummary& part) {
  const auto& counts = part.p_value_counts();
  const auto within = [&](int64_t count) { return count >= 0 && count <= part.rows(); };
  if (counts.size() != kBins || !std::ranges::all_of(counts, within) ||
      !within(part.flagged_rows())) {
    return false;
  }
  rows_ += part.rows();
  flagged_ += part.flagged_rows();
  scored_ += std::reduce(counts.begin(), counts.end());
  std::ranges::transform(counts_, counts, counts_.begin(), std::plus());
  return true;
}

PValueVerdict PValueTally::Judge(const v1::Calibration& calibration, const v1::History& history,
                                 double min_distance) const {
  if (rows_ == 0 || calibration.ood_scores().empty()) return {};
  const auto criteria = [&](int64_t rows, double room) {
    return Criteria{static_cast<double>(rows), static_cast<double>(calibration.ood_scores_size()),
                    min_distance, kPValueLevel, room};
  };
  double low = 0, high = 0, share = 0;
  for (int k = 1; scored_ > 0 && k < kBins; ++k) {
    const double level = static_cast<double>(k) / kBins;
    share += static_cast<double>(counts_[k - 1]) / static_cast<double>(scored_);
    low = std::max(low, share - level);
    high = std::max(high, OrdinaryShare(calibration, level) - share);
  }
  const double flagged = static_cast<double>(flagged_) / static_cast<double>(rows_);
  const Criteria of_flag = criteria(rows_, RoomOfState(history, 0, rows_));
  const Criteria of_distance = criteria(scored_, Room(history, history.distance(), scored_));
  const double rate = calibration.false_alarm_rate();
  return {TestRareShare(flagged, rate, of_flag), TestDistance(low, 2, of_distance),
          TestDistance(high, 2, of_distance), TestRareShare(flagged, rate, criteria(rows_, 0))};
}

PValueVerdict JudgePValues(const v1::Model& model, const Predictions& answers) {
  PValueTally tally;
  for (size_t row = 0; row < answers.rows; ++row) {
    if (answers.error[row].empty()) tally.Add(answers, row);
  }
  return tally.Judge(model.calibration(), PValueHistory(model));
}

}  // namespace farpoint
