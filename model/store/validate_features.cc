#include "model/store/checker.h"
#include "model/store/shapes.h"

namespace farpoint {

bool CheckFeatures(const v1::Model& model, Checker& check) {
  const v1::Scaling& scaling = model.scaling();
  const int64_t inputs = InputCount(model.schema());
  int64_t gaps = 0;
  for (const v1::Feature& feature : model.schema().features()) {
    if (feature.may_be_missing()) gaps += InputCount(feature);
  }
  return check.Check(scaling.input_centre(), inputs, kFinite, "input centres") &&
         check.Check(scaling.input_scale(), inputs, kScale, "input scales") &&
         check.CheckIf(gaps > 0, scaling.imputation(), gaps, inputs, kModerate, "imputation");
}

}  // namespace farpoint
