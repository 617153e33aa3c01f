#include "server/monitoring/quality_metrics.h"

#include <cmath>
#include <string>

namespace farpoint::server {
namespace {

constexpr size_t kMostSummedOutputs = 32;

// NaN or infinity would stay in the counter for good.
void AddFinite(prometheus::Counter* counter, double value) {
  if (counter && value > 0 && std::isfinite(value)) counter->Increment(value);
}

}  // namespace

QualityMetrics::QualityMetrics(const v1::Schema& schema, Families& families)
    : classes_(!schema.classes().empty()) {
  const std::string measure = classes_ ? "correct_rows_total" : "squared_error_total";
  for (const std::string& name : schema.targets()) {
    const auto add = [&](const std::string& family, const char* help) {
      return &families.Counters(family, help)
                  .Add(schema.targets_size() > 1 ? prometheus::Labels{{"target", name}}
                                                 : prometheus::Labels{});
    };
    targets_.push_back(
        {add("labelled_rows_total", "Rows of feedback that were scored."),
         classes_ ? nullptr : add("covered_rows_total", "Labelled rows inside their 95% interval."),
         add(measure, "Summed over the labelled rows."),
         add("labelled_expected_" + measure, "What the model expected of the labelled rows."),
         add("expected_" + measure, "What the model expects of all answered rows.")});
  }
  for (const std::string& name : classes_ ? schema.classes() : schema.targets()) {
    if (predicted_.size() == kMostSummedOutputs) break;
    auto& sums = families.Counters(
        "predicted_total", "Sum of a target's means or of a class's probabilities, by sign.");
    predicted_.push_back({&sums.Add({{"output", name}, {"sign", "+"}}),
                          classes_ ? nullptr : &sums.Add({{"output", name}, {"sign", "-"}})});
  }
}

void QualityMetrics::Record(const Predictions& predictions) const {
  const size_t rows = predictions.rows;
  for (size_t t = 0; t < targets_.size(); ++t) {
    double expected = 0;
    for (size_t row = 0; row < rows; ++row) {
      if (!predictions.error[row].empty()) continue;
      expected += classes_ ? ChanceOfBeingRight(predictions, row)
                           : predictions.variance[row * targets_.size() + t];
    }
    AddFinite(targets_[t].expected, expected);
  }
  const std::vector<double>& values = classes_ ? predictions.probabilities : predictions.mean;
  for (size_t k = 0; k < predicted_.size() && rows > 0; ++k) {
    double sum = 0;
    for (size_t row = 0, width = values.size() / rows; row < rows; ++row) {
      if (predictions.error[row].empty()) sum += values[row * width + k];
    }
    AddFinite(sum > 0 ? predicted_[k].positive : predicted_[k].negative, std::abs(sum));
  }
}

void QualityMetrics::Record(const v1::VersionScores& scores) const {
  for (int t = 0; t < scores.targets_size(); ++t) {
    const v1::TargetScores& sums = scores.targets(t);
    const Target& target = targets_[t];
    AddFinite(target.labelled, static_cast<double>(scores.labelled_rows()));
    AddFinite(target.covered, static_cast<double>(sums.covered_rows()));
    AddFinite(target.real,
              classes_ ? static_cast<double>(sums.correct_rows()) : sums.squared_error());
    AddFinite(target.expected_of_labelled,
              classes_ ? sums.expected_correct_rows() : sums.expected_squared_error());
  }
}

}  // namespace farpoint::server
