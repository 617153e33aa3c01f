// How much a column's change moves the predictions.
#pragma once

#include "farpoint/predictor.h"
#include "model/drift/batch_tally.h"

namespace farpoint {

// Gives the columns with drift their `effect`, and orders them by it. Does nothing for a guard, or
// for a model that keeps no training rows.
void RankByEffect(const Predictor& predictor, Verdict& verdict);

}  // namespace farpoint
