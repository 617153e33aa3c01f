#pragma once

#include <vector>

#include "train/train.h"

namespace farpoint {

// Deals the rows into test folds, keeping inseparable rows together. Of a series,
// each fold is one stretch of the table.
absl::StatusOr<std::vector<Indices>> MakeFolds(const Dataset& data, int folds,
                                               const TrainOptions& options);

struct FoldResult {
  Scores scores;
  double training_seconds, seconds_per_row;
};

// Trains on all rows but those of `fold`, and scores those.
absl::StatusOr<FoldResult> TestOnFold(const Dataset& data, const Indices& fold,
                                      const TrainOptions& options, const Callbacks& callbacks);

}  // namespace farpoint
