// Takes new rows into a model, without its training file.
#pragma once

#include "evaluate/scores.h"
#include "train/learn/new_rows.h"
#include "train/optimise/restarts.h"

namespace farpoint {

// Faults beyond these take the places of the oldest.
inline constexpr size_t kMostFaults = 1024;

// Either `rows` or `faults` may be empty.
struct LearnJob {
  v1::Model model;
  NewRows rows;
  Rows faults;
  bool keep_wild = false, trust_labels = false;
  int threads = 1;
};

struct Learned {
  // The two models' scores on the same rows.
  struct Change {
    Scores before, after;
  };

  struct ScoreChange {
    std::string kind;  // "new", "old" or "faults".
    size_t rows;
    bool learned;  // Otherwise they were held out.
    std::string score;
    double before, after;
  };

  // Every score that applies, for each kind of row.
  std::vector<ScoreChange> Changes() const;

  v1::Model model;
  // The rows that calibrate, which neither model has absorbed. If too few of them are new, then
  // `new_rows` is about all the new rows instead, and `absorbed` is set.
  Change new_rows, old_rows;
  bool absorbed = false;
  Change faults;
};

// Whether the model holds the rows that learning needs.
absl::Status CheckCanLearn(const v1::Model& model);

// Two models are made of the kept rows and the new ones, and the validation rows choose. One has
// the old network, with its memory fitted again. The other has a network fitted afresh, briefly,
// which alone can give a new class. Advice, such as to train afresh, comes as notes.
absl::StatusOr<Learned> Learn(LearnJob job, const Callbacks& callbacks = {});

}  // namespace farpoint
