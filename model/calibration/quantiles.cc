#include "model/calibration/quantiles.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/option_name.h"
#include "model/calibration/intervals.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

absl::Status CheckLevels(const v1::Schema& schema, const char* option,
                         const std::vector<double>& levels) {
  constexpr size_t kMostLevels = 100;
  if (levels.empty()) return absl::OkStatus();
  if (NumericTargets(schema) == 0)
    return Invalid(OptionName(option), " needs a model that predicts a number");
  if (levels.size() > kMostLevels)
    return Invalid(OptionName(option), " takes at most ", kMostLevels, " numbers");
  std::set<double> seen;
  for (const double level : levels) {
    if (!std::isfinite(level))
      return Invalid(OptionName(option), " takes finite numbers, not ", level);
    if (!seen.insert(level).second) return Invalid(OptionName(option), " has ", level, " twice");
  }
  return absl::OkStatus();
}

// 1 - sup{share: Quantile(share) ≤ threshold}, by bisection, to six decimals.
double ChanceAbove(const Predictions& answers, size_t i, double threshold) {
  constexpr double kSteps = 1e6;
  double low = 0, high = 1;
  while (high - low > 0.5 / kSteps) {
    const double middle = (low + high) / 2;
    (Quantile(answers, i, middle) <= threshold ? low : high) = middle;
  }
  return std::round((1 - low) * kSteps) / kSteps;
}

}  // namespace

absl::Status CheckQuantiles(const v1::Schema& schema, const PredictOptions& options) {
  FARPOINT_RETURN_IF_ERROR(CheckLevels(schema, "quantiles", options.quantiles));
  for (const double level : options.quantiles) {
    if (level > 0 && level < 1) continue;
    return Invalid(OptionName("quantiles"), " takes levels between 0 and 1, such as 0.9, not ",
                   level);
  }
  return CheckLevels(schema, "above", options.above);
}

void WriteQuantiles(size_t row, Predictions& answers) {
  constexpr double kLeastTail = 1e-12;  // Further out, 1 - level has no digits left.
  const std::vector<double>&levels = answers.options.quantiles, &above = answers.options.above;
  const size_t targets = NumericTargets(answers.model->schema());
  for (size_t i = row * targets; i < (row + 1) * targets; ++i) {
    for (size_t k = 0; k < levels.size(); ++k) {
      answers.quantiles[i * levels.size() + k] =
          Quantile(answers, i, std::clamp(levels[k], kLeastTail, 1 - kLeastTail));
    }
    for (size_t k = 0; k < above.size(); ++k) {
      answers.prob_above[i * above.size() + k] = ChanceAbove(answers, i, above[k]);
    }
  }
}

}  // namespace farpoint
