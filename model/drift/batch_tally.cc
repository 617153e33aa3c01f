#include "model/drift/batch_tally.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "model/drift/change.h"
#include "model/drift/profile.h"

namespace farpoint {
namespace {

std::vector<ColumnVerdict> JudgeColumns(const std::vector<ColumnTally>& tallies,
                                        double min_distance) {
  std::vector<ColumnVerdict> verdicts;
  verdicts.reserve(tallies.size());
  for (const ColumnTally& tally : tallies) {
    const ColumnFindings found = tally.Test(tallies.size(), min_distance);
    verdicts.push_back({.bins = &tally.bins(),
                        .tally = &tally,
                        .drift = found.drift(),
                        .severity = found.severity(),
                        .distance = found.distance.size,
                        .limit = found.distance.limit,
                        .p_value = std::min({found.distance.p_value, found.first_gaps.p_value,
                                             found.new_categories.p_value, found.state.p_value}),
                        .missing_rate = tally.Seen(tally.bins().gap_bin()),
                        .change = DescribeChange(tally, found)});
  }
  std::ranges::stable_sort(verdicts, std::greater(), [](const ColumnVerdict& column) {
    return std::pair(column.drift, column.distance);
  });
  return verdicts;
}

bool MergeColumns(const google::protobuf::RepeatedPtrField<v1::ColumnSummary>& parts,
                  std::vector<ColumnTally>& tallies) {
  bool fits = parts.size() == tallies.size();
  for (int j = 0; fits && j < parts.size(); ++j) fits = tallies[j].Merge(parts[j]);
  return fits;
}

}  // namespace

Baseline::Baseline(const v1::Model& model)
    : calibration(&model.calibration()),
      p_values(PValueHistory(model)),
      stretch_rows(model.profile().stretch_rows()),
      features(FeatureBins(model)),
      predictions(PredictionBins(model)) {}

BatchTally::BatchTally(const Baseline& baseline)
    : baseline_(&baseline),
      features_(baseline.features.begin(), baseline.features.end()),
      predictions_(baseline.predictions.begin(), baseline.predictions.end()) {}

void BatchTally::Add(const Rows& rows, const Predictions& answers, size_t row,
                     std::span<const std::string_view> texts) {
  const bool answered = answers.error[row].empty();
  ++rows_;
  bad_rows_ += !answered;
  p_values_.Add(answers, row);
  // A row that the model refused, for a gap say, still has its values. An unread row has none.
  if (!answered && rows.errors.contains(row)) return;
  for (ColumnTally& tally : features_) {
    const size_t j = tally.bins().index();
    tally.Add(rows[row][j], texts[j]);
  }
  if (!answered) return;
  for (ColumnTally& tally : predictions_) {
    tally.Add(PredictedValue(answers, row, tally.bins().index()));
  }
}

v1::BatchSummary BatchTally::Summary() const {
  v1::BatchSummary summary;
  summary.set_rows(rows_);
  summary.set_bad_rows(bad_rows_);
  p_values_.Summarise(summary);
  for (const ColumnTally& tally : features_) *summary.add_features() = tally.Summary();
  for (const ColumnTally& tally : predictions_) *summary.add_predictions() = tally.Summary();
  return summary;
}

bool BatchTally::Merge(const v1::BatchSummary& part) {
  if (!IsCount(part.rows()) || !IsCount(rows_ + part.rows()) || part.bad_rows() < 0 ||
      part.bad_rows() > part.rows()) {
    return false;
  }
  rows_ += part.rows();
  bad_rows_ += part.bad_rows();
  return p_values_.Merge(part) && MergeColumns(part.features(), features_) &&
         MergeColumns(part.predictions(), predictions_);
}

Verdict BatchTally::Judge(double min_distance) const {
  const Baseline& baseline = *baseline_;
  Verdict verdict{
      .rows = rows_,
      .bad_rows = bad_rows_,
      .calibrated = !baseline.calibration->ood_scores().empty(),
      .enough_history = baseline.stretch_rows == 0 || rows_ <= baseline.stretch_rows,
      .p_values = p_values_.Judge(*baseline.calibration, baseline.p_values, min_distance),
      .columns = JudgeColumns(features_, min_distance),
      .predictions = JudgeColumns(predictions_, min_distance)};
  // Rows that are too familiar are a narrower mix, or else the training rows. Columns tell which.
  const bool mix_changed =
      features_.empty() ? verdict.p_values.too_familiar() : verdict.columns.front().drift;
  verdict.drift = mix_changed || verdict.p_values.unfamiliar();
  return verdict;
}

size_t BatchTally::bytes() const {
  size_t bytes = sizeof(*this);
  for (const auto* tallies : {&features_, &predictions_}) {
    for (const ColumnTally& tally : *tallies) bytes += tally.bytes();
  }
  return bytes;
}

}  // namespace farpoint
