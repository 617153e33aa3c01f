// Training's step after the network: what we add to the papers' model, as far as it gains on the
// validation rows.
#pragma once

#include "farpoint/thread_pool.h"
#include "model/features/training_set.h"
#include "train/prepare/prepare.h"

namespace farpoint {

// Fits the memory and the likelihood's refinements, and records what each gained. Returns the mean
// log predictive density of the validation rows, before they join the memory.
absl::StatusOr<double> Refine(const Prepared& job, const TrainingSet& set, ThreadPool& pool,
                              v1::Model& model);

// Up to `count` rows for a model to hold, in random order. Of a series, the newest rows are the
// ones most like those to come.
Indices ChooseRows(const Prepared& job, const TrainingSet& set, size_t count);

// The rows' mean log predictive density, as the serving predictor gives it.
absl::StatusOr<double> MeanLogDensity(const v1::Model& model, const Dataset& rows,
                                      ThreadPool& pool);

}  // namespace farpoint
