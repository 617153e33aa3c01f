// Counts, such as visits or claims: a negative binomial under a log link. It is a Poisson whose
// rate differs between rows that look alike.
#pragma once

#include "model/likelihood/likelihood.h"

namespace farpoint {

const Likelihood& Counts();

}  // namespace farpoint
