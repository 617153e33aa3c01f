#pragma once

#include <vector>

#include "model/train/train.h"

namespace farpoint {

// Deals the rows into test folds, keeping groups and copies of a row together.
absl::StatusOr<std::vector<Indices>> MakeFolds(const Dataset& data, int folds, uint64_t seed);

struct FoldResult {
  Scores scores;
  double training_seconds, seconds_per_row;
};

// Trains on all rows but those of `fold`, and scores those.
absl::StatusOr<FoldResult> TestOnFold(const Dataset& data, const Indices& fold,
                                      const TrainOptions& options, const Watch& watch);

}  // namespace farpoint
