// Amounts that are often zero, such as the cost of claims: a chance of zero that falls as the rate
// rises, and otherwise a log-normal, under a log link.
#pragma once

#include "model/likelihood/likelihood.h"

namespace farpoint {

const Likelihood& Amounts();

}  // namespace farpoint
