// Learning's first step: the kept rows and the new ones become one job for training.
#pragma once

#include "farpoint/predictor.h"
#include "train/learn/learn.h"
#include "train/prepare/prepare.h"

namespace farpoint {

// The kept rows come first, and keep their parts. The options are those that made the model.
absl::StatusOr<Prepared> Merge(const Predictor& old, const LearnJob& job, ThreadPool& pool,
                               const Callbacks& callbacks);

// The older model's answers to `data`, whose later categories and classes are unseen to it. They
// are made so in `data`.
absl::StatusOr<Predictions> AnswerAsBefore(const Predictor& old, Dataset& data, ThreadPool& pool);

}  // namespace farpoint
