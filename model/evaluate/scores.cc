#include "model/evaluate/scores.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

namespace farpoint {
namespace {

class Mean {
 public:
  void Add(double value) {
    sum_ += value;
    ++count_;
  }
  double value() const { return count_ == 0 ? kMissing : sum_ / count_; }

 private:
  double sum_ = 0;
  size_t count_ = 0;
};

bool InSet(const Predictions& predictions, size_t row, RowSet set) {
  return predictions.error[row].empty() &&
         (set == RowSet::kAll || predictions.is_ood[row] == (set == RowSet::kFlagged ? 1 : 0));
}

// The rows of `set` that have all their targets.
std::vector<size_t> ScoredRows(const Predictions& predictions, const Rows& targets, RowSet set) {
  std::vector<size_t> rows;
  for (size_t row = 0; row < targets.size(); ++row) {
    if (InSet(predictions, row, set) &&
        std::ranges::none_of(targets[row], [](double y) { return std::isnan(y); })) {
      rows.push_back(row);
    }
  }
  return rows;
}

double Probability(const Predictions& predictions, size_t row, size_t label) {
  const size_t classes = predictions.probabilities.size() / predictions.rows;
  return predictions.probabilities[row * classes + label];
}

void ScoreRegression(const Predictions& predictions, const Rows& targets, RowSet set, int target,
                     Scores& scores) {
  Mean log_likelihood, squared, relative, covered;
  for (const size_t row : ScoredRows(predictions, targets, set)) {
    double log_density = 0;
    for (size_t t = 0; t < targets.width; ++t) {
      if (target >= 0 && t != target) continue;
      const size_t i = row * targets.width + t;
      const double y = targets.values[i], error = y - predictions.mean[i];
      const double variance = predictions.variance[i];
      log_density -= (std::log(2 * std::numbers::pi * variance) + error * error / variance) / 2;
      squared.Add(error * error);
      if (y != 0) relative.Add(std::abs(error / y));
      covered.Add(predictions.lower[i] <= y && y <= predictions.upper[i]);
    }
    log_likelihood.Add(log_density);
  }
  scores.log_likelihood = log_likelihood.value();
  scores.rmse = std::sqrt(squared.value());
  scores.mrae = relative.value();
  scores.coverage = covered.value();
}

void ScoreClassification(const Predictions& predictions, const Rows& targets, RowSet set,
                         int classes, Scores& scores) {
  const std::vector<size_t> rows = ScoredRows(predictions, targets, set);
  if (rows.empty()) return;
  Mean log_likelihood, right;
  std::vector<double> first, second;
  for (const size_t row : rows) {
    const double label = targets.values[row];
    right.Add(label == predictions.predicted_class[row]);
    if (label == kUnseen) continue;
    log_likelihood.Add(std::log(
        std::max<double>(Probability(predictions, row, label), std::numeric_limits<float>::min())));
    if (classes == 2) (label == 0 ? first : second).push_back(Probability(predictions, row, 1));
  }
  scores.log_likelihood = log_likelihood.value();
  scores.accuracy = right.value();
  scores.auc = Separate(first, second).auroc;
  scores.calibration_error = 0;
  for (const ConfidenceBin& bin : Reliability(predictions, targets, set)) {
    scores.calibration_error += std::abs(bin.accuracy - bin.confidence) * bin.rows / rows.size();
  }
}

}  // namespace

Scores Score(const v1::Schema& schema, const Predictions& predictions, const Rows& targets,
             RowSet set, int target) {
  Scores scores;
  Mean flagged;
  for (size_t row = 0; row < predictions.rows; ++row) {
    if (!InSet(predictions, row, set)) continue;
    ++scores.rows;
    flagged.Add(predictions.is_ood[row]);
  }
  scores.flagged_rate = flagged.value();
  if (schema.task() == v1::TASK_REGRESSION) {
    ScoreRegression(predictions, targets, set, target, scores);
  } else {
    ScoreClassification(predictions, targets, set, schema.classes_size(), scores);
  }
  return scores;
}

std::vector<std::pair<std::string, double>> NamedScores(const v1::Schema& schema,
                                                        const Scores& scores) {
  std::vector<std::pair<std::string, double>> named = {{"log_likelihood", scores.log_likelihood}};
  if (schema.task() == v1::TASK_REGRESSION) {
    named.emplace_back("rmse", scores.rmse);
    named.emplace_back("mrae", scores.mrae);
    named.emplace_back("coverage", scores.coverage);
  } else {
    named.emplace_back("accuracy", scores.accuracy);
    named.emplace_back("calibration_error", scores.calibration_error);
    if (schema.classes_size() == 2) named.emplace_back("auc", scores.auc);
  }
  named.emplace_back("flagged_rate", scores.flagged_rate);
  return named;
}

std::vector<ConfidenceBin> Reliability(const Predictions& predictions, const Rows& targets,
                                       RowSet set) {
  std::vector<ConfidenceBin> bins(kConfidenceBins);
  for (const size_t row : ScoredRows(predictions, targets, set)) {
    const int predicted = predictions.predicted_class[row];
    const double confidence = Probability(predictions, row, predicted);
    ConfidenceBin& bin =
        bins[std::clamp<int>(std::ceil(confidence * kConfidenceBins), 1, kConfidenceBins) - 1];
    ++bin.rows;
    bin.confidence += confidence;
    bin.accuracy += predicted == targets.values[row];
  }
  std::erase_if(bins, [](const ConfidenceBin& bin) { return bin.rows == 0; });
  for (ConfidenceBin& bin : bins) {
    bin.confidence /= bin.rows;
    bin.accuracy /= bin.rows;
  }
  return bins;
}

Separation Separate(const std::vector<double>& negatives, const std::vector<double>& positives) {
  std::vector<std::pair<double, bool>> ranked;
  const auto add = [&](const std::vector<double>& scores, bool positive) {
    const size_t before = ranked.size();
    for (const double score : scores) {
      if (!std::isnan(score)) ranked.emplace_back(score, positive);
    }
    return static_cast<double>(ranked.size() - before);
  };
  const double all_negatives = add(negatives, false), all_positives = add(positives, true);
  if (all_negatives == 0 || all_positives == 0) return {};
  std::ranges::sort(ranked, std::greater());

  Separation separation{.auroc = 0, .curve = {{0, 0}}};
  for (size_t i = 0, caught = 0; i < ranked.size(); ++i) {
    caught += ranked[i].second;
    if (i + 1 < ranked.size() && ranked[i + 1].first == ranked[i].first) continue;
    const RocPoint last = separation.curve.back();
    const RocPoint next{(i + 1 - caught) / all_negatives, caught / all_positives};
    separation.auroc += (next.false_positive_rate - last.false_positive_rate) *
                        (next.true_positive_rate + last.true_positive_rate) / 2;
    if (last.true_positive_rate < 0.95) separation.fpr_at_95_tpr = next.false_positive_rate;
    separation.curve.push_back(next);
  }
  return separation;
}

}  // namespace farpoint
