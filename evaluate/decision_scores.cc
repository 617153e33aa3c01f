#include "evaluate/decision_scores.h"

#include <algorithm>
#include <functional>
#include <span>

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
  const auto positive = [&](size_t row) { return labels.values[row] == label; };
  std::ranges::sort(rows, std::greater(), probability);
  const auto positives = static_cast<double>(std::ranges::count_if(rows, positive));
  double found = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    found += positive(rows[i]);
    pass(rows[i]);
    if (i + 1 < rows.size() && probability(rows[i + 1]) == probability(rows[i])) continue;
    stop(probability(rows[i]), found / static_cast<double>(i + 1), found / positives);
  }
}

}  // namespace

std::vector<ClassResult> ClassResults(const Predictions& answers, const Rows& labels,
                                      const Indices& rows) {
  std::vector<ClassResult> results(answers.probabilities.size() / answers.rows);
  std::vector<double> decided(results.size()), right(results.size());
  for (const size_t row : rows) {
    const int decision = DecisionOf(answers, row);
    ++decided[decision];
    right[decision] += decision == labels.values[row];
    if (labels.values[row] >= 0) ++results[static_cast<size_t>(labels.values[row])].rows;
  }
  for (int c = 0; c < results.size(); ++c) {
    ClassResult& result = results[c];
    if (result.rows == 0) continue;
    result.precision = right[c] / std::max(decided[c], 1.0);
    result.recall = right[c] / static_cast<double>(result.rows);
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
  double sum = 0;
  for (const size_t row : rows) {
    sum += reviewed && answers.review[row] == 1
               ? answers.options.review_cost.value_or(0)
               : CostOf(DecisionOf(answers, row), labels.values[row], costs);
  }
  return rows.empty() ? kMissing : sum / static_cast<double>(rows.size());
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
  double sum = 0;
  for (const size_t row : rows) sum += cost_below(row);
  std::vector<ThresholdPoint> curve;
  Sweep(
      answers, labels, rows, positive,
      [&](size_t row) { sum += CostOf(positive, labels.values[row], costs) - cost_below(row); },
      [&](double threshold, double precision, double recall) {
        curve.push_back({threshold, sum / static_cast<double>(rows.size()), precision, recall});
      });
  return curve;
}

}  // namespace farpoint
