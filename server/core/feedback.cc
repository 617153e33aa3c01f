#include "server/core/feedback.h"

#include <algorithm>
#include <cmath>

#include "server/monitoring/quality_metrics.h"

namespace farpoint::server {
namespace {

// In predictive standard deviations. One label of 1e12 would round away all that a counter adds
// later.
constexpr double kMaxDeviations = 1000;

std::string ErrorOf(const v1::Schema& schema, const Predictions& predictions, const Rows& targets,
                    size_t row) {
  if (!predictions.error[row].empty()) return predictions.error[row];
  if (const auto error = targets.errors.find(row); error != targets.errors.end())
    return error->second;
  for (int t = 0; t < schema.targets_size() && !predictions.mean.empty(); ++t) {
    const size_t i = row * targets.width + t;
    const double y = targets.values[i], mean = predictions.mean[i];
    if (std::abs(y - mean) > kMaxDeviations * std::sqrt(predictions.variance[i])) {
      return absl::StrCat("target ", Quote(schema.targets(t)), " is ", y, ", over ", kMaxDeviations,
                          " standard deviations from the prediction of ", mean,
                          "; check its unit, and send a missing label as a gap");
    }
  }
  return "";
}

void AddRow(const Predictions& predictions, const Rows& targets, size_t row, int target,
            v1::TargetScores& sums) {
  const size_t i = row * targets.width + target;
  const double y = targets.values[i];
  if (predictions.mean.empty()) {
    sums.set_correct_rows(sums.correct_rows() + (y == predictions.predicted_class[row]));
    sums.set_expected_correct_rows(sums.expected_correct_rows() +
                                   ChanceOfBeingRight(predictions, row));
    return;
  }
  sums.set_covered_rows(sums.covered_rows() +
                        (predictions.lower[i] <= y && y <= predictions.upper[i]));
  sums.set_squared_error(sums.squared_error() + std::pow(y - predictions.mean[i], 2));
  sums.set_expected_squared_error(sums.expected_squared_error() + predictions.variance[i]);
}

}  // namespace

v1::VersionScores ScoreRows(const Query& query, const Predictions& predictions, const Rows& targets,
                            google::protobuf::RepeatedPtrField<v1::RowError>* errors) {
  const v1::Schema& schema = query.model->predictor->schema();
  v1::VersionScores scores;
  for (const std::string& name : schema.targets()) scores.add_targets()->set_target(name);
  for (size_t row = 0; row < predictions.rows; ++row) {
    if (std::string error = ErrorOf(schema, predictions, targets, row); !error.empty()) {
      scores.set_row_errors(scores.row_errors() + 1);
      if (!errors) continue;
      v1::RowError& entry = *errors->Add();
      entry.set_row(row);
      if (query.ids.size() > 0) entry.set_id(std::string(query.ids[row]));
      entry.set_error(std::move(error));
    } else if (std::ranges::none_of(targets[row], [](double y) { return std::isnan(y); })) {
      scores.set_labelled_rows(scores.labelled_rows() + 1);
      for (int t = 0; t < scores.targets_size(); ++t)
        AddRow(predictions, targets, row, t, *scores.mutable_targets(t));
    }
  }
  return scores;
}

}  // namespace farpoint::server
