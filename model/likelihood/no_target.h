// A guard has the flag alone: no target, and so no columns and no scores here.
#pragma once

#include "model/likelihood/likelihood.h"

namespace farpoint {

const Likelihood& NoTarget();

}  // namespace farpoint
