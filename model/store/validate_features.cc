#include <algorithm>

#include "model/features/encoder.h"
#include "model/gp/piecewise.h"
#include "model/store/checker.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

bool CheckEncoding(const Encoded& encoded, Checker& check) {
  if (encoded.encoding.kind_case() == v1::FeatureEncoding::KIND_NOT_SET) return true;
  const FeatureKind& kind = KindOf(encoded.feature);
  check.Require(kind.IsValid(encoded), "encodings of features");
  const int categories = encoded.feature.categories_size();
  for (const v1::TargetEncoding& effect : encoded.encoding.effects()) {
    const int levels = categories > 0 ? categories : effect.levels_size();
    check.Require(effect.factor() >= 0 && effect.factor() < kind.factors() && levels > 0 &&
                      effect.levels().empty() == (categories > 0) && AreKnots(effect.levels()) &&
                      kModerate.Holds(effect.elsewhere()) && effect.values().rows() > 0,
                  "effects");
    check.Check(effect.values(), effect.values().rows(), levels, kModerate, "effects");
  }
  return check.status().ok();
}

}  // namespace

bool CheckScaling(const v1::Schema& schema, const v1::Scaling& scaling, Checker& check) {
  check.Require(scaling.features_size() == schema.features_size(), "encodings of features");
  check.Require(scaling.folds() >= 0, "folds");
  for (int j = 0; check.status().ok() && j < schema.features_size(); ++j) {
    const v1::Feature& feature = schema.features(j);
    check.Require(
        feature.kind() == v1::FEATURE_KIND_UNSPECIFIED ||
            (feature.kind() == v1::FEATURE_KIND_TIMESTAMP && feature.categories().empty()),
        "kinds of feature");
    CheckEncoding({feature, scaling.features(j)}, check);
  }
  if (!check.status().ok()) return false;

  const Encoder encoder(schema, scaling);
  const int64_t inputs = encoder.inputs();
  int64_t gaps = 0;
  for (int j = 0; j < schema.features_size(); ++j) {
    if (schema.features(j).may_be_missing()) {
      gaps += encoder.first_input(j + 1) - encoder.first_input(j);
    }
  }
  if (scaling.imputation().rows() == inputs) gaps = inputs;
  const bool doubts = !scaling.gap_deviations().empty() && !schema.has_image();
  return check.Require(inputs <= kMaxInputs, "number of inputs") &&
         check.Check(scaling.input_centre(), inputs, kFinite, "input centres") &&
         check.Check(scaling.input_scale(), inputs, kScale, "input scales") &&
         check.CheckIf(gaps > 0 && scaling.has_imputation(), scaling.imputation(), gaps, inputs,
                       kModerate, "imputation") &&
         check.Check(scaling.gap_deviations(), doubts ? inputs : 0, kModerate, "imputation");
}

}  // namespace farpoint
