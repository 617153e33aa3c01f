#include "evaluate/scores.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "evaluate/mean.h"
#include "model/likelihood/likelihood.h"

namespace farpoint {
namespace {

double Probability(const Predictions& predictions, size_t row, size_t label) {
  const size_t classes = predictions.probabilities.size() / predictions.rows;
  return predictions.probabilities[row * classes + label];
}

std::vector<ConfidenceBin> ConfidenceBins(const Predictions& predictions, const Rows& targets,
                                          const Indices& rows) {
  std::vector<ConfidenceBin> bins(kConfidenceBins);
  for (const size_t row : rows) {
    const int predicted = predictions.predicted_class[row];
    const double confidence = Probability(predictions, row, predicted);
    ConfidenceBin& bin =
        bins[std::clamp<int>(std::ceil(confidence * kConfidenceBins), 1, kConfidenceBins) - 1];
    ++bin.rows;
    bin.weight += targets.weight(row);
    bin.confidence += targets.weight(row) * confidence;
    bin.accuracy += targets.weight(row) * (predicted == targets.values[row]);
  }
  std::erase_if(bins, [](const ConfidenceBin& bin) { return bin.rows == 0; });
  for (ConfidenceBin& bin : bins) {
    bin.confidence /= bin.weight;
    bin.accuracy /= bin.weight;
  }
  return bins;
}

void ScoreMeans(const Predictions& predictions, const Rows& targets, const Indices& rows,
                int target, Scores& scores) {
  const double penalty = 2 / (1 - predictions.options.interval_level);
  Mean squared, relative, covered, interval;
  for (const size_t row : rows) {
    for (size_t t = 0; t < targets.width; ++t) {
      if (target >= 0 && t != target) continue;
      const size_t i = row * targets.width + t;
      const double y = targets.values[i], error = y - predictions.mean[i],
                   weight = targets.weight(row);
      squared.Add(error * error, weight);
      if (y != 0) relative.Add(std::abs(error / y), weight);
      const double miss = std::max({predictions.lower[i] - y, y - predictions.upper[i], 0.0});
      covered.Add(miss == 0, weight);
      interval.Add(predictions.upper[i] - predictions.lower[i] + penalty * miss, weight);
    }
  }
  scores.rmse = std::sqrt(squared.value());
  scores.mrae = relative.value();
  scores.coverage = covered.value();
  scores.interval_score = interval.value();
}

void ScoreExpectations(const Predictions& predictions, const Rows& labels, const Indices& rows,
                       int target, Scores& scores) {
  Mean variance, confidence;
  for (const size_t row : rows) {
    const size_t targets = predictions.variance.size() / predictions.rows;
    for (size_t t = 0; t < targets; ++t) {
      if (target < 0 || t == target)
        variance.Add(predictions.variance[row * targets + t], labels.weight(row));
    }
    if (predictions.probabilities.empty()) continue;
    confidence.Add(Probability(predictions, row, predictions.predicted_class[row]),
                   labels.weight(row));
  }
  scores.expected_rmse = std::sqrt(variance.value());
  scores.expected_accuracy = confidence.value();
}

void ScoreProbabilities(const Predictions& predictions, const Rows& targets, const Indices& rows,
                        int classes, Scores& scores) {
  if (rows.empty()) return;
  Mean right;
  std::array<std::vector<double>, 2> chances, weights;  // For each of two classes.
  for (const size_t row : rows) {
    const double label = targets.values[row];
    right.Add(label == predictions.predicted_class[row], targets.weight(row));
    if (label == kUnseen || classes != 2) continue;
    chances[label == 1].push_back(Probability(predictions, row, 1));
    weights[label == 1].push_back(targets.weight(row));
  }
  scores.accuracy = right.value();
  scores.auc = Separate(chances[0], chances[1], weights).auroc;
  Mean gap;
  for (const ConfidenceBin& bin : ConfidenceBins(predictions, targets, rows))
    gap.Add(std::abs(bin.accuracy - bin.confidence), bin.weight);
  scores.calibration_error = gap.value();
}

}  // namespace

Indices RowsIn(RowSet set, const Predictions& predictions, Indices rows) {
  std::erase_if(rows, [&](size_t row) {
    return !predictions.error[row].empty() ||
           (set != RowSet::kAll && predictions.is_ood[row] != (set == RowSet::kFlagged ? 1 : 0));
  });
  return rows;
}

Indices WithTargets(Indices rows, const Rows& targets) {
  std::erase_if(rows, [&](size_t row) {
    return row >= targets.size() ||
           std::ranges::any_of(targets[row], [](double y) { return std::isnan(y); });
  });
  return rows;
}

Scores Score(const v1::Schema& schema, const Predictions& predictions, const Rows& targets,
             RowSet set, int target) {
  return Score(schema, predictions, targets, RowsIn(set, predictions, AllRows(predictions.rows)),
               target);
}

Scores Score(const v1::Schema& schema, const Predictions& predictions, const Rows& targets,
             const Indices& rows, int target) {
  const Indices scored = WithTargets(rows, targets);
  Mean flagged, density;
  for (const size_t row : rows) flagged.Add(predictions.is_ood[row], 1);
  for (const size_t row : scored) {
    const double value = LogDensity(schema, predictions, targets, row, target);
    if (!std::isnan(value)) density.Add(value, targets.weight(row));
  }
  Scores scores{.rows = rows.size(),
                .labelled_rows = scored.size(),
                .log_likelihood = density.value(),
                .flagged_rate = flagged.value()};
  ScoreExpectations(predictions, targets, rows, target, scores);
  if (!predictions.mean.empty()) ScoreMeans(predictions, targets, scored, target, scores);
  if (!predictions.probabilities.empty()) {
    ScoreProbabilities(predictions, targets, scored, schema.classes_size(), scores);
  }
  return scores;
}

double LogDensity(const v1::Schema& schema, const Predictions& predictions, const Rows& targets,
                  size_t row, int target) {
  double sum = row < targets.size() ? 0 : kMissing;
  for (size_t t = 0; t < targets.width && !std::isnan(sum); ++t) {
    if (target >= 0 && t != target) continue;
    const double y = targets[row][t];
    sum += std::isnan(y) ? y
                         : LikelihoodOf(schema).LogDensity(predictions, row * targets.width + t, y);
  }
  return sum;
}

std::vector<std::pair<std::string, double>> NamedScores(const v1::Schema& schema,
                                                        const Scores& scores) {
  const std::map<std::string_view, double> by_name = {
      {"log_likelihood", scores.log_likelihood},
      {"rmse", scores.rmse},
      {"mrae", scores.mrae},
      {"coverage", scores.coverage},
      {"accuracy", scores.accuracy},
      {"calibration_error", scores.calibration_error},
      {"auc", scores.auc}};
  std::vector<std::pair<std::string, double>> named;
  for (const std::string_view name : LikelihoodOf(schema).ScoreNames(schema)) {
    named.emplace_back(name, by_name.at(name));
  }
  named.emplace_back("flagged_rate", scores.flagged_rate);
  return named;
}

std::vector<ConfidenceBin> Reliability(const Predictions& predictions, const Rows& targets) {
  constexpr size_t kLeastRows = 20;
  const Indices rows =
      WithTargets(RowsIn(RowSet::kAll, predictions, AllRows(predictions.rows)), targets);
  std::vector<ConfidenceBin> bins = ConfidenceBins(predictions, targets, rows);
  while (bins.size() > 1) {
    const auto small = std::ranges::min_element(bins, {}, &ConfidenceBin::rows);
    if (small->rows >= kLeastRows) break;
    ConfidenceBin& other = small + 1 == bins.end() ? small[-1] : small[1];
    other.rows += small->rows;
    other.weight += small->weight;
    const double share = small->weight / other.weight;
    other.confidence = std::lerp(other.confidence, small->confidence, share);
    other.accuracy = std::lerp(other.accuracy, small->accuracy, share);
    bins.erase(small);
  }
  return bins;
}

Separation Separate(const std::vector<double>& negatives, const std::vector<double>& positives,
                    const std::array<std::vector<double>, 2>& weights) {
  struct Ranked {
    double score, weight;
    bool positive;
  };
  std::vector<Ranked> ranked;
  std::array<double, 2> totals{}, passed{};
  for (const bool positive : {false, true}) {
    const std::vector<double>& scores = positive ? positives : negatives;
    for (size_t i = 0; i < scores.size(); ++i) {
      if (std::isnan(scores[i])) continue;
      ranked.push_back({scores[i], weights[positive].empty() ? 1 : weights[positive][i], positive});
      totals[positive] += ranked.back().weight;
    }
  }
  if (totals[0] == 0 || totals[1] == 0) return {};
  std::ranges::sort(ranked, std::greater(), &Ranked::score);

  Separation separation{.auroc = 0, .curve = {{0, 0}}};
  for (size_t i = 0; i < ranked.size(); ++i) {
    passed[ranked[i].positive] += ranked[i].weight;
    if (i + 1 < ranked.size() && ranked[i + 1].score == ranked[i].score) continue;
    const RocPoint last = separation.curve.back();
    const RocPoint next{passed[0] / totals[0], passed[1] / totals[1]};
    separation.auroc += (next.false_positive_rate - last.false_positive_rate) *
                        (next.true_positive_rate + last.true_positive_rate) / 2;
    if (last.true_positive_rate < 0.95) separation.fpr_at_95_tpr = next.false_positive_rate;
    separation.curve.push_back(next);
  }
  return separation;
}

}  // namespace farpoint
