#include "model/drift/p_value_tally.h"

#include <algorithm>
#include <cmath>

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

void PValueTally::Add(const Predictions& answers, size_t row) {
  ++rows_;
  flagged_ += answers.is_ood[row] == 1;
  if (const double p = answers.ood_p_value[row]; p > 0) {  // Not NaN.
    ++scored_;
    ++counts_[static_cast<size_t>(std::ceil(p * kBins)) - 1];
  }
}

PValueVerdict PValueTally::Judge(const v1::Calibration& calibration, double min_distance) const {
  if (rows_ == 0 || calibration.ood_scores().empty()) return {};
  const auto criteria = [&](int64_t rows) {
    return Criteria{static_cast<double>(rows), static_cast<double>(calibration.ood_scores_size()),
                    min_distance, kPValueLevel};
  };
  double low = 0, high = 0, share = 0;
  for (int k = 1; scored_ > 0 && k < kBins; ++k) {
    const double level = static_cast<double>(k) / kBins;
    share += static_cast<double>(counts_[k - 1]) / static_cast<double>(scored_);
    low = std::max(low, share - level);
    high = std::max(high, OrdinaryShare(calibration, level) - share);
  }
  const double flagged = static_cast<double>(flagged_) / static_cast<double>(rows_);
  return {TestRareShare(flagged, calibration.false_alarm_rate(), criteria(rows_)),
          TestDistance(low, 2, criteria(scored_)), TestDistance(high, 2, criteria(scored_))};
}

PValueVerdict JudgePValues(const v1::Calibration& calibration, const Predictions& answers) {
  PValueTally tally;
  for (size_t row = 0; row < answers.rows; ++row) {
    if (answers.error[row].empty()) tally.Add(answers, row);
  }
  return tally.Judge(calibration);
}

}  // namespace farpoint
