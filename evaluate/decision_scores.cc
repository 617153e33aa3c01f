#include "evaluate/decision_scores.h"

#include <algorithm>
#include <functional>
#include <span>

#include "evaluate/mean.h"

namespace farpoint {
namespace {

std::span<const double> ProbabilitiesOf(const Predictions& answers, size_t row) {
  const size_t classes = answers.probabilities.size() / answers.rows;
  return {&answers.probabilities[row * classes], classes};
}

int DecisionOf(const Predictions& answers, size_t row) {
  return answers.decision.empty() ? answers.predicted_class[row] : answers.decision[row];
}

double CostOf(int decision, double label, const std::vector<double>& costs) {
  if (decision == label) return 0;
  return label < 0 || costs.empty() ? 1 : costs[static_cast<size_t>(label)];
}

// Lowers the threshold on the probability of one class. `pass(row)` is called as each row reaches
// it, and `stop(threshold, precision, recall)` after each run of equal probabilities.
template <typename Pass, typename Stop>
void Sweep(const Predictions& answers, const Rows& labels, Indices rows, int label,
           const Pass& pass, const Stop& stop) {
  const auto probability = [&](size_t row) { return ProbabilitiesOf(answers, row)[label]; };
  const auto positive = [&](size_t row) {
    return labels.values[row] == label ? labels.weight(row) : 0;
  };
  std::ranges::sort(rows, std::greater(), probability);
  double positives = 0, found = 0, passed = 0;
  for (const size_t row : rows) positives += positive(row);
  for (size_t i = 0; i < rows.size(); ++i) {
    found += positive(rows[i]);
    passed += labels.weight(rows[i]);
    pass(rows[i]);
    if (i + 1 < rows.size() && probability(rows[i + 1]) == probability(rows[i])) continue;
    stop(probability(rows[i]), found / passed, found / positives);
  }
}

}  // namespace

std::vector<ClassResult> ClassResults(const Predictions& answers, const Rows& labels,
                                      const Indices& rows) {
  std::vector<ClassResult> results(answers.probabilities.size() / answers.rows);
  std::vector<double> decided(results.size()), right(results.size()), present(results.size());
  for (const size_t row : rows) {
    const int decision = DecisionOf(answers, row);
    decided[decision] += labels.weight(row);
    if (decision == labels.values[row]) right[decision] += labels.weight(row);
    if (labels.values[row] < 0) continue;
    ++results[static_cast<size_t>(labels.values[row])].rows;
    present[static_cast<size_t>(labels.values[row])] += labels.weight(row);
  }
  for (int c = 0; c < results.size(); ++c) {
    ClassResult& result = results[c];
    if (result.rows == 0) continue;
    result.precision = decided[c] > 0 ? right[c] / decided[c] : 0;
    result.recall = right[c] / present[c];
    result.average_precision = 0;
    double reached = 0;
    Sweep(
        answers, labels, rows, c, [](size_t) {},
        [&](double, double precision, double recall) {
          result.average_precision += precision * (recall - reached);
          reached = recall;
        });
  }
  return results;
}

double MeanCost(const Predictions& answers, const Rows& labels, const Indices& rows,
                const std::vector<double>& costs, bool reviewed) {
  Mean cost;
  for (const size_t row : rows) {
    cost.Add(reviewed && answers.review[row] == 1
                 ? answers.options.review_cost.value_or(0)
                 : CostOf(DecisionOf(answers, row), labels.values[row], costs),
             labels.weight(row));
  }
  return cost.value();
}

std::vector<ThresholdPoint> ThresholdCurve(const Predictions& answers, const Rows& labels,
                                           const Indices& rows) {
  const int positive = answers.positive_class;
  const std::vector<double>& costs = answers.class_costs;
  const auto cost_below = [&](size_t row) {
    const std::span<const double> p = ProbabilitiesOf(answers, row);
    const auto risk = [&](int c) {
      return c == positive ? -1 : p[c] * (costs.empty() ? 1 : costs[c]);
    };
    int best = 0;
    for (int c = 1; c < p.size(); ++c) best = risk(c) > risk(best) ? c : best;
    return CostOf(best, labels.values[row], costs);
  };
  double sum = 0, total = 0;
  for (const size_t row : rows) {
    sum += labels.weight(row) * cost_below(row);
    total += labels.weight(row);
  }
  std::vector<ThresholdPoint> curve;
  Sweep(
      answers, labels, rows, positive,
      [&](size_t row) {
        sum += labels.weight(row) * (CostOf(positive, labels.values[row], costs) - cost_below(row));
      },
      [&](double threshold, double precision, double recall) {
        curve.push_back({threshold, sum / total, precision, recall});
      });
  return curve;
}

}  // namespace farpoint
