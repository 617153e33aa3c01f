#include "model/likelihood/likelihood.h"

#include "model/likelihood/gaussian.h"
#include "model/likelihood/softmax.h"

namespace farpoint {

const Likelihood& LikelihoodOf(const v1::Schema& schema) {
  if (schema.task() == v1::TASK_CLASSIFICATION) return Softmax();
  return Gaussian();
}

}  // namespace farpoint
