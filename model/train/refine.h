// Training's step after the network: what we add to the papers' model, as far as it gains on the
// validation rows.
#pragma once

#include "farpoint/thread_pool.h"
#include "model/features/training_set.h"
#include "model/train/prepare.h"

namespace farpoint {

// Fits the memory and the likelihood's refinements, and records what each gained.
absl::Status Refine(const Prepared& job, const TrainingSet& set, ThreadPool& pool,
                    v1::Model& model);

// Stores a bounded sample of the training rows, unless the model is to hold none.
void KeepRows(const Prepared& job, const TrainingSet& set, v1::Model& model);

}  // namespace farpoint
