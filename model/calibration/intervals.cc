#include "model/calibration/intervals.h"

#include <algorithm>
#include <cmath>

#include "model/calibration/conformal.h"
#include "model/gp/normal.h"
#include "model/gp/tensors.h"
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
  // Errors that come in runs show their tail no better than a few independent ones would. To first
  // order this takes 1 / n from the tail, as the conformal rank does for n rows.
  if (const double n = model.calibration().effective_rows(); n > 0 && share > 0.5) {
    share += (1 - share) * (2 * share - 1) / (1 + n * (1 - share));
  }
  const int rows = sorted.columns(), rank = ConformalRank(share, rows);
  const auto own = [&] { return ShapeOf(model, target).FromNormal(side * NormalQuantile(share)); };
  if (rows == 0) return own();
  const int within = std::min(rank, rows);
  const double ranked = sorted.values(target * rows + (side > 0 ? within - 1 : rows - within));
  if (rank <= rows && !PilesUp(model, target, side)) return ranked;
  return side * std::max(side * own(), side * ranked);
}

// How many independent rows would give as steady a share of errors in each tail, by the means of
// ten batches.
double EffectiveRows(const Eigen::ArrayXd& errors) {
  constexpr Index kBatches = 10;
  constexpr double kTail = 0.1;
  const Index size = errors.size() / kBatches;
  if (size < 2) return 0;
  Eigen::ArrayXd sorted = errors;
  std::ranges::sort(sorted);
  double variance = 0;
  for (Index b = 0; b < kBatches; ++b) {
    const auto batch = errors.segment(b * size, size);
    for (const Index count :
         {(batch < sorted[size]).count(), (batch >= sorted[sorted.size() - size]).count()}) {
      variance += std::pow(1.0 * count / size - kTail, 2) / (2 * (kBatches - 1));
    }
  }
  return std::min<double>(errors.size(), kBatches * kTail * (1 - kTail) / (variance + 1e-12));
}

}  // namespace

void StoreResiduals(Matrix residuals, bool in_time_order, v1::Calibration& calibration) {
  if (in_time_order) {
    Store(residuals, calibration.mutable_residuals_in_order());
    calibration.set_effective_rows(EffectiveRows(residuals.row(0).transpose()));
    // What the errors share is one error of the level, and the next may as well have the other
    // sign.
    const Matrix mirrored = residuals.colwise() - 2 * residuals.rowwise().mean();
    residuals.conservativeResize(Eigen::NoChange, 2 * mirrored.cols());
    residuals.rightCols(mirrored.cols()) = mirrored;
  }
  for (Index t = 0; t < residuals.rows(); ++t) std::ranges::sort(RowOf(Into(residuals), t));
  Store(residuals, calibration.mutable_residuals());
}

double Quantile(const Predictions& answers, size_t i, double share) {
  const v1::Model& model = *answers.model;
  const int target = static_cast<int>(i % model.schema().targets_size()),
            side = share < 0.5 ? -1 : 1;
  if (IsSymmetric(answers)) {
    if (share == 0.5) return answers.mean[i];
    const double width = IntervalWidth(model.calibration(), target, std::abs(2 * share - 1));
    return answers.mean[i] + side * std::sqrt(answers.variance[i]) * width;
  }
  return LikelihoodOf(model.schema())
      .TargetAt(answers, i, ErrorBound(model, target, std::max(share, 1 - share), side));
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
