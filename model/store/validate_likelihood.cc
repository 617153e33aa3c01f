#include "model/store/checker.h"
#include "model/store/shapes.h"

namespace farpoint {

bool CheckLikelihood(const v1::Model& model, Checker& check) {
  const int targets = NumericTargets(model.schema());
  return check.Check(model.scaling().target_centre(), targets, kFinite, "target centres") &&
         check.Check(model.scaling().target_scale(), targets, kScale, "target scales") &&
         check.Check(model.noise_variance(), targets, kPositive, "noise variances");
}

}  // namespace farpoint
