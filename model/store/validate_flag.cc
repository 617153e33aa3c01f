#include <algorithm>

#include "model/store/checker.h"
#include "model/store/shapes.h"
#include "model/store/validate.h"

namespace farpoint {
namespace {

bool CheckSupport(const v1::Model& model, Checker& check) {
  const v1::Support& support = model.ood_score().support();
  const int64_t inputs = model.scaling().input_centre_size();
  const int64_t points = support.points().rows(), num_inducing = support.inducing_points().rows();
  int64_t width = inputs;
  if (!check.Require(support.has_image_basis() == model.schema().has_image(), "image basis")) {
    return false;
  }
  if (support.has_image_basis()) {
    const v1::ImageBasis& basis = support.image_basis();
    width = int64_t{basis.components().columns()} + 1;
    check.Require(Within(width - 1, inputs), "image basis");
    check.Check(basis.centre(), 1, inputs, kModerate, "image basis");
    check.Check(basis.components(), inputs, width - 1, kModerate, "image basis");
  }
  check.load_flops +=
      2.0 * width * width * points + 1.0 * num_inducing * num_inducing * (num_inducing + 3 * width);
  return check.Require(Within(points, kMaxSupportPoints) && Within(num_inducing, kMaxInducing) &&
                           Within(support.neighbours(), std::min<int64_t>(points, 5)) &&
                           kPositive.Holds(support.floor()) && kJitter.Holds(support.jitter()) &&
                           kModerate.Holds(support.layer_weight()),
                       "support layer") &&
         check.Check(support.metric(), width, width, kModerate, "support metric") &&
         check.Check(support.points(), points, width, kModerate, "support points") &&
         check.Check(support.offsets(), points, kModerate, "support offsets") &&
         check.Check(support.inducing_points(), num_inducing, width, kModerate,
                     "support inducing points");
}

bool CheckScore(const v1::Model& model, Checker& check) {
  const v1::OodScore& score = model.ood_score();
  const bool combined = score.kind() == "combined";
  return check.Require(score.kind() == "entropy" ||
                           (score.has_support() && (combined || score.kind() == "support")),
                       "kind of OOD score") &&
         check.Require(!combined || (kModerate.Holds(score.entropy_weight()) &&
                                     kPositive.Holds(score.entropy_floor())),
                       "OOD score weights") &&
         (!score.has_support() || CheckSupport(model, check));
}

bool CheckCalibration(const v1::Model& model, Checker& check) {
  if (!model.has_calibration()) return true;
  const v1::Calibration& calibration = model.calibration();
  const v1::Tensor& residuals = calibration.residuals();
  const int rows = calibration.ood_scores_size(), count = residuals.columns();
  const double rate = calibration.false_alarm_rate();
  if (!check.Require(rate >= 1.0 / (rows + 1) && rate < 1, "false-alarm rate") ||
      !check.Check(calibration.ood_scores(), rows, kFinite, "calibration scores") ||
      !check.Check(calibration.distributional_entropies(), rows, kFinite,
                   "calibration entropies") ||
      !check.CheckIf(count > 0, residuals, NumericTargets(model.schema()), count, kFinite,
                     "residuals")) {
    return false;
  }
  bool sorted = std::ranges::is_sorted(calibration.ood_scores()) &&
                std::ranges::is_sorted(calibration.distributional_entropies());
  for (auto row = residuals.values().begin(); row != residuals.values().end(); row += count) {
    sorted = sorted && std::is_sorted(row, row + count);
  }
  return check.Require(sorted, "order of calibration scores");
}

}  // namespace

bool CheckFlag(const v1::Model& model, Checker& check) {
  return CheckScore(model, check) && CheckCalibration(model, check);
}

}  // namespace farpoint
