// Target encodings: what each feature adds to the target, as inputs of their own. One lets 50,000
// categories cost one input, and gives the network what it is slow to find: a rush hour, a weekend,
// a price point. Each is fitted given all other features, since a plain mean of the target misleads
// where features go together, as when the better diamonds are the smaller ones.
#pragma once

#include "data/table/subset.h"
#include "farpoint/status.h"
#include "farpoint/v1/model.pb.h"
#include "model/features/training_set.h"
#include "model/gp/matrix.h"

namespace farpoint {

// Adds effects to a scaling that has none. Those with many levels are cross-fitted, or the network
// would trust an effect that had seen the row's own target.
absl::Status FitTargetEncodings(const Dataset& data, const Indices& rows, v1::Scaling& scaling);

// Drops the folds, which only training rows need.
void DropFolds(v1::Scaling& scaling);

// The errors of ridge regressions on the inputs: of each numeric target, or of the commonest
// classes.
Matrix LinearResiduals(const TrainingSet& set, const Indices& rows);

// Under a log link: the mean squared error of the rates, after such a regression.
double UnexplainedRates(const TrainingSet& set);

// (D + 1) x T: the ridge regression of the standardised numeric targets on [inputs, 1], through
// their link.
Matrix FitLinearMean(const Dataset& data, const Indices& rows, const v1::Scaling& scaling);

}  // namespace farpoint
