// The rows that a model keeps, on which `--similar`, `select` and `learn` rest.
#pragma once

#include <cstdint>
#include <vector>

#include "model/features/training_set.h"
#include "train/prepare/prepare.h"

namespace farpoint {

// A model's rows, as training takes them.
struct KeptDataset {
  Dataset data;
  std::vector<uint64_t> numbers;
  Split split;
  Indices novel;
  Rows faults;
};

KeptDataset KeptDatasetOf(const v1::Model& model);

// Stores a bounded sample of each part of the split, unless the model is to hold no rows.
void KeepRows(const Prepared& job, const TrainingSet& set, v1::Model& model);

// Makes the usable rows of `data` the ones that calibrate, in a model that keeps rows. Without
// targets they only join the old ones, which the intervals need.
void KeepCalibrationRows(const Dataset& data, v1::Model& model);

}  // namespace farpoint
