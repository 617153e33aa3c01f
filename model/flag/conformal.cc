#include "model/flag/conformal.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "absl/strings/str_format.h"

namespace farpoint {
namespace {

// Solves erf(z / √2) = level. Newton's steps rise to the root, since erf is concave.
double GaussianWidth(double level) {
  double x = 0;
  for (double step = 1; step > 1e-12; x += step) {
    step = (std::erfc(x) - (1 - level)) * std::exp(x * x) / (2 * std::numbers::inv_sqrtpi);
  }
  return x * std::numbers::sqrt2;
}

}  // namespace

double PValue(const v1::Calibration& calibration, double score) {
  const auto& scores = calibration.ood_scores();
  return (1.0 + (scores.end() - std::ranges::lower_bound(scores, score))) / (scores.size() + 1);
}

absl::Status CheckRate(double false_alarm_rate, size_t rows) {
  if (!(false_alarm_rate > 0 && false_alarm_rate < 1)) {
    return Invalid("a false-alarm rate lies between 0 and 1, and ", false_alarm_rate, " does not");
  }
  if (false_alarm_rate >= LowestRate(rows)) return absl::OkStatus();
  return Invalid(absl::StrFormat(
      "a false-alarm rate of %g needs at least %.0f calibration rows, and there are %d",
      false_alarm_rate, std::ceil(1 / false_alarm_rate - 1 - 1e-9), rows));
}

double IntervalWidth(const v1::Calibration& calibration, int target, double level) {
  const int rows = calibration.residuals().columns();
  if (rows == 0) return GaussianWidth(level);
  const double* residuals = calibration.residuals().values().data() + target * rows;
  const int rank = std::max(1, static_cast<int>(std::ceil(level * (rows + 1) - 1e-9)));
  return rank <= rows ? residuals[rank - 1] : std::max(residuals[rows - 1], GaussianWidth(level));
}

}  // namespace farpoint
