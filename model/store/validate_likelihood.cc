#include <algorithm>
#include <set>
#include <string>

#include "model/gp/piecewise.h"
#include "model/store/checker.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

bool IsValid(const v1::TargetTransform& t) {
  return Range{0, 1}.Holds(t.power()) && (!t.logit() || (t.power() == 0 && t.shift() > 0)) &&
         kFinite.Holds(t.least()) && kFinite.Holds(t.most()) &&
         (t.power() == 1 || (kScale.Holds(t.low() + t.shift()) && t.low() <= t.high() &&
                             kScale.Holds(t.high() + t.shift())));
}

bool IsValid(const v1::TargetErrors& errors, int64_t inputs) {
  return errors.noise_terms_size() == inputs + 2 &&
         std::ranges::all_of(errors.noise_terms(), IsFunction) &&
         kModerate.Holds(errors.noise_offset()) && Range{-5, 5}.Holds(errors.skew()) &&
         (errors.tail() == 0 || Range{0.01, 5}.Holds(errors.tail())) &&
         IsFunction(errors.mean_correction());
}

bool HasValidLink(const v1::Model& model) {
  const v1::Schema& schema = model.schema();
  const auto exposures = std::ranges::count_if(schema.features(), &v1::Feature::exposure);
  if (!HasLogLink(schema)) return exposures == 0;
  const v1::Dispersion& d = model.dispersion();
  constexpr Range kPower{0, 5};
  return v1::TargetDistribution_IsValid(schema.distribution()) && NumericTargets(schema) == 1 &&
         exposures <= 1 && model.scaling().target_transforms().empty() &&
         model.scaling().levels().empty() && model.target_errors().empty() &&
         !model.has_forecast() && kPositive.Holds(d.level()) &&
         Range{1e-6, 1e3}.Holds(d.spread()) && kModerate.Holds(d.intercept()) &&
         kPower.Holds(d.rate_power()) && kPower.Holds(d.exposure_power());
}

bool HasValidCosts(const v1::Schema& schema) {
  std::set<std::string> unused(schema.classes().begin(), schema.classes().end());
  if (schema.has_review_cost() && (unused.empty() || !IsCost(schema.review_cost()))) return false;
  return std::ranges::all_of(schema.costs(), [&](const v1::ClassCost& stored) {
    return unused.erase(stored.label()) == 1 && IsCost(stored.cost());
  });
}

}  // namespace

bool CheckLikelihood(const v1::Model& model, Checker& check) {
  const int targets = NumericTargets(model.schema());
  const v1::Scaling& scaling = model.scaling();
  const auto one_each = [&](const auto& list) { return list.empty() || list.size() == targets; };
  check.Require(one_each(scaling.target_transforms()) && one_each(model.target_errors()),
                "targets");
  for (const v1::TargetTransform& transform : scaling.target_transforms()) {
    check.Require(IsValid(transform), "transforms");
  }
  for (const v1::TargetErrors& errors : model.target_errors()) {
    check.Require(IsValid(errors, InputCount(model)), "errors of the targets");
  }
  check.Require(one_each(scaling.levels()) && std::ranges::all_of(scaling.levels(), IsFunction),
                "levels");
  check.Check(scaling.level_diffusions(), scaling.levels_size(), {0, kLargest}, "levels");
  if (const v1::Forecast& forecast = model.forecast(); model.has_forecast()) {
    check.Require(forecast.targets_size() == targets && kFinite.Holds(forecast.last_time()) &&
                      kScale.Holds(forecast.horizon()),
                  "forecast");
    for (const v1::TargetForecast& f : forecast.targets()) {
      constexpr Range kSize{0, 1e15};
      check.Require(kSize.Holds(f.network_weight()) && kSize.Holds(f.memory_weight()) &&
                        kPositive.Holds(f.inflation()) && kSize.Holds(f.growth()) &&
                        kSize.Holds(f.added_variance()),
                    "forecast");
    }
  }
  check.CheckIf(model.has_input_range() && model.has_linear_mean(), model.input_range(), 2,
                InputCount(model), kModerate, "range of the inputs");
  if (const v1::ClassCalibration& classes = model.class_calibration();
      model.has_class_calibration()) {
    check.Require(
        kModerate.Holds(classes.network_weight()) && kModerate.Holds(classes.memory_weight()),
        "calibration of classes");
    check.Check(classes.biases(), model.schema().classes_size(), kModerate,
                "calibration of classes");
  }
  check.Require(HasValidLink(model), "distribution");
  check.Require(HasValidCosts(model.schema()), "costs");
  const auto& class_scores = model.calibration().classes();
  check.Require(class_scores.empty() || class_scores.size() == model.schema().classes_size(),
                "scores of classes");
  for (const v1::ClassScores& scores : class_scores) {
    check.Check(scores.probabilities(), scores.probabilities_size(), Range{0, 1},
                "scores of classes");
  }
  return check.Check(scaling.target_centre(), targets, kFinite, "target centres") &&
         check.Check(scaling.target_scale(), targets, kScale, "target scales") &&
         check.Check(model.noise_variance(), targets, kPositive, "noise variances");
}

}  // namespace farpoint
