#include <algorithm>

#include "model/gp/piecewise.h"
#include "model/store/checker.h"
#include "model/store/shapes.h"
#include "model/store/validate.h"

namespace farpoint {
namespace {

constexpr int kMaxViews = 16, kMaxSupportNeighbours = 5;

// Blame searches the points once for each feature.
bool CheckSupport(const v1::Support& support, int64_t inputs, int64_t features, Checker& check) {
  const int64_t points = support.points().rows(), num_inducing = support.inducing_points().rows();
  int64_t width = inputs;
  if (support.has_image_basis()) {
    const v1::ImageBasis& basis = support.image_basis();
    width = int64_t{basis.components().columns()} + 1;
    check.Require(Within(width - 1, inputs), "image basis");
    check.Check(basis.centre(), 1, inputs, kModerate, "image basis");
    check.Check(basis.components(), inputs, width - 1, kModerate, "image basis");
  }
  check.load_flops +=
      2.0 * width * width * points + 1.0 * num_inducing * num_inducing * (num_inducing + 3 * width);
  check.loaded_values += 2.0 * width * (width + points) + 1.0 * num_inducing * num_inducing;
  check.row_flops += 3.0 * (width + features) * points + 2.0 * inputs * width;
  const bool layer = support.has_inducing_points();
  return check.Require(
             inputs > 0 && Within(points, kMaxSupportPoints) &&
                 (!layer || Within(num_inducing, kMaxInducing)) &&
                 Within(support.neighbours(), std::min<int64_t>(points, kMaxSupportNeighbours)) &&
                 kPositive.Holds(support.floor()) && kJitter.Holds(support.jitter()) &&
                 kModerate.Holds(support.layer_weight()) && kSlack.Holds(support.search_slack()),
             "support layer") &&
         check.Check(support.metric(), width, width, kModerate, "support metric") &&
         check.Check(support.points(), points, width, kModerate, "support points") &&
         check.Check(support.offsets(), points, kModerate, "support offsets") &&
         check.CheckIf(layer, support.inducing_points(), num_inducing, width, kModerate,
                       "support inducing points");
}

bool CheckRelations(const v1::Relations& relations, int64_t numbers, Checker& check) {
  check.loaded_values += 2.0 * numbers * numbers;
  check.row_flops += 4.0 * numbers * (numbers + relations.centre().rows());
  return check.Require(numbers > 0, "relations") &&
         check.Require(Within(relations.centre().rows(), kMaxSupportPoints), "relations") &&
         check.Check(relations.centre(), relations.centre().rows(), numbers, kModerate,
                     "relations") &&
         check.Check(relations.whitening(), numbers, numbers, kModerate, "relations");
}

bool CheckLimits(const v1::Limits& limits, int64_t numbers, Checker& check) {
  const auto sound = [](const v1::Bounds& bounds) {
    return kFinite.Holds(bounds.least()) && Range{bounds.least(), kLargest}.Holds(bounds.most()) &&
           bounds.low_unit() > 0 && bounds.high_unit() > 0;
  };
  return check.Require(
      limits.numbers_size() == numbers && std::ranges::all_of(limits.numbers(), sound), "limits");
}

bool CheckFaults(const v1::Faults& faults, const v1::Views& views, Checker& check) {
  const int index = faults.support();
  if (!check.Require(index >= 0 && index < views.views_size() && views.views(index).has_support(),
                     "faults")) {
    return false;
  }
  const v1::Tensor& points = views.views(index).support().points();
  const int64_t width = points.columns(), count = faults.points().rows();
  check.loaded_values += 1.0 * width * (width + points.rows() + count);
  check.row_flops += 3.0 * width * (width + points.rows() + count);
  if (faults.has_direction()) return check.Check(faults.direction(), 1, width, kModerate, "faults");
  return check.Require(Within(count, kMaxSupportPoints), "faults") &&
         check.Check(faults.points(), count, width, kModerate, "faults");
}

bool CheckViews(const v1::Schema& schema, const v1::Views& views, Checker& check) {
  const v1::Scaling& scaling = views.scaling();
  // A number must be one input, and a category column its indicators.
  const auto simple = [](const v1::FeatureEncoding& encoding) {
    return !encoding.has_timestamp() && encoding.effects().empty() && !encoding.gap_indicator();
  };
  if (!check.Require(!schema.has_image() && !scaling.features().empty() &&
                         std::ranges::all_of(scaling.features(), simple),
                     "encodings of the flag") ||
      !CheckScaling(schema, scaling, check)) {
    return false;
  }
  const int64_t inputs = scaling.input_centre_size();
  const int64_t numbers =
      std::ranges::count_if(scaling.features(), &v1::FeatureEncoding::has_number);
  const auto invertible = [](const v1::PiecewiseLinear& f) {
    return IsFunction(f) && AreKnots(f.y());
  };
  check.Require(views.warps().empty() || views.warps_size() == inputs, "warps");
  check.Require(std::ranges::all_of(views.warps(), invertible), "warps");
  check.Require(views.views_size() <= kMaxViews, "number of views");
  for (const v1::View& view : views.views()) {
    if (!check.Require(kPositive.Holds(view.slope()) && kModerate.Holds(view.intercept()) &&
                           (!view.warped() || !views.warps().empty()),
                       "views")) {
      return false;
    }
    if (view.has_relations()) {
      CheckRelations(view.relations(), numbers, check);
    } else if (view.has_limits()) {
      CheckLimits(view.limits(), numbers, check);
    } else if (view.has_faults()) {
      CheckFaults(view.faults(), views, check);
    } else {
      CheckSupport(view.support(), inputs, schema.features_size(), check);
    }
  }
  return check.status().ok();
}

bool CheckScore(const v1::Model& model, Checker& check) {
  const v1::Schema& schema = model.schema();
  const v1::OodScore& score = model.ood_score();
  const bool combined = score.kind() == v1::OOD_SCORE_KIND_COMBINED,
             scored = score.has_support() || score.has_views();
  if (!check.Require(score.kind() == v1::OOD_SCORE_KIND_ENTROPY ||
                         (scored && (combined || score.kind() == v1::OOD_SCORE_KIND_SUPPORT)),
                     "kind of OOD score") ||
      !check.Require(!combined || (kModerate.Holds(score.entropy_weight()) &&
                                   kPositive.Holds(score.entropy_floor())),
                     "OOD score weights")) {
    return false;
  }
  if (!score.has_support()) return !score.has_views() || CheckViews(schema, score.views(), check);
  return check.Require(
             !score.has_views() && schema.has_image() && score.support().has_image_basis(),
             "image basis") &&
         CheckSupport(score.support(), InputCount(model), schema.features_size(), check);
}

bool CheckCalibration(const v1::Model& model, Checker& check) {
  if (!model.has_calibration()) return true;
  const v1::Calibration& calibration = model.calibration();
  const v1::Tensor& residuals = calibration.residuals();
  const int rows = calibration.ood_scores_size(), count = residuals.columns();
  const double rate = calibration.false_alarm_rate();
  if (!check.Require(rate >= 1.0 / (rows + 1) && rate < 1, "false-alarm rate") ||
      !check.Check(calibration.ood_scores(), rows, kFinite, "calibration scores") ||
      !check.Check(calibration.scores_in_order(),
                   std::min(calibration.scores_in_order_size(), rows), kFinite,
                   "calibration scores") ||
      !check.Check(calibration.distributional_entropies(),
                   std::max(1, calibration.distributional_entropies_size()), kFinite,
                   "calibration entropies") ||
      !check.CheckIf(count > 0, residuals, NumericTargets(model.schema()), count, kFinite,
                     "residuals")) {
    return false;
  }
  const v1::Tensor& recent = calibration.residuals_in_order();
  check.CheckIf(recent.columns() > 0, recent, NumericTargets(model.schema()), recent.columns(),
                kFinite, "residuals");
  check.Require(Range{0, kLargest}.Holds(calibration.effective_rows()), "residuals");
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
