#include "model/calibration/intervals.h"

#include <algorithm>
#include <cmath>

#include "model/calibration/conformal.h"
#include "model/gp/normal.h"
#include "model/likelihood/errors.h"
#include "model/likelihood/gaussian.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

// Whether the target is inflated, and has a bound on that side.
bool PilesUp(const v1::Model& model, int target, int side) {
  if (model.target_errors().empty() || model.scaling().target_transforms().empty()) return false;
  const v1::TargetTransform& bounds = model.scaling().target_transforms(target);
  return model.target_errors(target).tail() == 0 &&
         (side < 0 ? bounds.has_least() : bounds.has_most());
}

// The standardised error that a `share` of new ones stay below, or above for a `side` of -1, by the
// conformal rank. The shape's own quantile takes over where it is further out, in two cases: beyond
// what the held-out rows can show, and towards a pile. Rows on the pile cannot miss on that side,
// so the conformal rank alone would put all of its misses on the few rows far from it.
double ErrorBound(const v1::Model& model, int target, double share, int side) {
  const v1::Tensor& sorted = model.calibration().residuals();
  const int rows = sorted.columns(), rank = ConformalRank(share, rows);
  const auto own = [&] { return ShapeOf(model, target).FromNormal(side * NormalQuantile(share)); };
  if (rows == 0) return own();
  const int within = std::min(rank, rows);
  const double ranked = sorted.values(target * rows + (side > 0 ? within - 1 : rows - within));
  if (rank <= rows && !PilesUp(model, target, side)) return ranked;
  return side * std::max(side * own(), side * ranked);
}

}  // namespace

double Quantile(const Predictions& answers, size_t i, double share) {
  const v1::Model& model = *answers.model;
  const int target = static_cast<int>(i % model.schema().targets_size()),
            side = share < 0.5 ? -1 : 1;
  if (IsSymmetric(answers)) {
    if (share == 0.5) return answers.mean[i];
    const double width = IntervalWidth(model.calibration(), target, std::abs(2 * share - 1));
    return answers.mean[i] + side * std::sqrt(answers.variance[i]) * width;
  }
  const TargetScale scale(model.scaling(), target);
  const double error = ErrorBound(model, target, std::max(share, 1 - share), side);
  return scale.Clamp(scale.Restore(answers.location[i] + answers.deviation[i] * error));
}

bool WriteIntervals(size_t row, Predictions& answers) {
  const size_t targets = NumericTargets(answers.model->schema());
  const double upper = (1 + answers.options.interval_level) / 2;
  bool finite = true;
  for (size_t i = row * targets; i < (row + 1) * targets; ++i) {
    answers.lower[i] = Quantile(answers, i, 1 - upper);
    answers.upper[i] = Quantile(answers, i, upper);
    finite = finite && std::isfinite(answers.upper[i] - answers.lower[i]);
  }
  return finite;
}

double IntervalWidth(const v1::Calibration& calibration, int target, double level) {
  const int rows = calibration.residuals().columns();
  if (rows == 0) return NormalWidth(level);
  const double* residuals = calibration.residuals().values().data() + target * rows;
  const int rank = ConformalRank(level, rows);
  return rank <= rows ? residuals[rank - 1] : std::max(residuals[rows - 1], NormalWidth(level));
}

}  // namespace farpoint
