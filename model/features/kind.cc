#include "model/features/kind.h"

#include "farpoint/rows.h"
#include "model/gp/piecewise.h"

namespace farpoint {
namespace {

double EncodedLevel(const v1::TargetEncoding& effect, double level, int fold) {
  const v1::Tensor& table = effect.values();
  const double* values = table.values().data() + (fold < table.rows() ? fold : 0) * table.columns();
  if (!effect.levels().empty()) return Locate(effect.levels(), level).Of(values);
  return level == kUnseen ? effect.elsewhere() : values[static_cast<size_t>(level)];
}

}  // namespace

const FeatureKind& KindOf(const v1::Feature& feature) {
  if (feature.kind() == v1::FEATURE_KIND_TIMESTAMP) return TimestampKind();
  return feature.categories().empty() ? NumberKind() : CategoryKind();
}

void RawInputs(const Encoded& encoded, double value, int fold, double* inputs) {
  const FeatureKind& kind = KindOf(encoded.feature);
  if (value != kUnseen || encoded.feature.categories().empty()) kind.Apply(encoded, value, inputs);
  inputs += kind.Inputs(encoded.encoding);
  for (const v1::TargetEncoding& effect : encoded.encoding.effects()) {
    *inputs++ = EncodedLevel(effect, kind.Factor(encoded, effect.factor(), value), fold);
  }
}

}  // namespace farpoint
