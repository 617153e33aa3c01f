// The uncertainty of a difference between two models' scores on the same rows.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "data/table/folds.h"
#include "evaluate/evaluation.h"

namespace farpoint {

struct Difference {
  double older = kMissing, newer = kMissing;
  double error = kMissing;  // Half the width of the interval; NaN if the rows cannot give one.

  double value() const { return newer - older; }
  Json ToJson() const;
};

// Leaves out one fold at a time. A group or a stretch of time is never split, so rows that resemble
// each other do not count as independent evidence.
class Jackknife {
 public:
  static constexpr size_t kLeastFolds = 5, kMostFolds = 20;

  // The two models' values of a score.
  struct Pair {
    std::string name;
    double older, newer;
  };
  // It must give the same scores, in the same order, for any rows.
  using Statistic = std::function<std::vector<Pair>(const Indices& rows)>;

  // `rows` are in ascending order.
  Jackknife(const Folds& folds, Indices rows);

  size_t folds() const { return count_; }

  // Each interval misses on a given side with a chance of `tail`.
  std::vector<std::pair<std::string, Difference>> Estimate(const Statistic& statistic,
                                                           double tail = 0.025) const;

 private:
  Indices rows_, fold_;  // The fold of each row, from 0.
  size_t count_ = 0;
};

}  // namespace farpoint
