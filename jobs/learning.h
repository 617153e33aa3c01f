// What a user asks of `learn` and `select`, in the commands or in Python.
#pragma once

#include <string>

#include "jobs/note.h"
#include "train/learn/learn.h"
#include "train/learn/select.h"

namespace farpoint {

struct LearningRequest {
  Paths data, faults;  // Either may be empty.
  std::string group;
  ReadOptions read;
  bool keep_wild = false, trust_labels = false;
  int threads = 1;
};

absl::StatusOr<Learned> RunLearning(v1::Model model, const LearningRequest& request,
                                    const Callbacks& callbacks);

// Selects, and tells of rows that were left out or are lacking.
absl::StatusOr<Selected> SelectRows(const Predictor& predictor, RowReader& reader, size_t count,
                                    ThreadPool& pool, const Note& note);

}  // namespace farpoint
