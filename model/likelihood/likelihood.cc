#include "model/likelihood/likelihood.h"

#include "model/likelihood/amounts.h"
#include "model/likelihood/counts.h"
#include "model/likelihood/gaussian.h"
#include "model/likelihood/no_target.h"
#include "model/likelihood/softmax.h"

namespace farpoint {

const Likelihood& LikelihoodOf(const v1::Schema& schema) {
  if (schema.task() == v1::TASK_CLASSIFICATION) return Softmax();
  if (schema.distribution() == v1::TARGET_DISTRIBUTION_COUNTS) return Counts();
  if (schema.distribution() == v1::TARGET_DISTRIBUTION_AMOUNTS) return Amounts();
  return schema.task() == v1::TASK_REGRESSION ? Gaussian() : NoTarget();
}

}  // namespace farpoint
