// Everyday faults, planted in ordinary rows, to compare two models' flags without a file of faults.
#pragma once

#include <string>
#include <vector>

#include "evaluate/evaluation.h"

namespace farpoint {

struct PlantedFaults {
  // For each test row: how many faults were planted in it, and how many each model caught.
  std::vector<double> planted, older, newer;
  // Faults that the older model flags and the newer finds plainly ordinary, as in "price × 100".
  std::vector<std::string> blind_spots;
};

// A number is multiplied or divided by 100, negated, set to 0 or swapped with the next, and a
// category becomes an unseen one. An image or an embedding is inverted, blanked or scrambled. They
// go into those of `rows` that neither model flags, and each model judges at its own threshold.
absl::StatusOr<PlantedFaults> PlantFaults(const TestRun& older, const TestRun& newer, Indices rows,
                                          ThreadPool& pool);

}  // namespace farpoint
