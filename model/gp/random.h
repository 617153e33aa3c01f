#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include "base/mix.h"
#include "model/gp/matrix.h"

namespace farpoint {

// Seeded random numbers. Each (seed, stream) is a sequence of its own, so that a training step can
// be repeated without the steps before it.
class Random {
 public:
  explicit Random(uint64_t seed, uint64_t stream = 0) : engine_(Mix(Mix(seed) + stream)) {}

  size_t Below(size_t end) { return std::uniform_int_distribution<size_t>(0, end - 1)(engine_); }
  double Uniform() { return std::uniform_real_distribution<double>()(engine_); }

  Matrix Normal(Index rows, Index columns) {
    Matrix draws(rows, columns);
    std::normal_distribution<double> normal;
    for (double& draw : Values(draws)) draw = normal(engine_);
    return draws;
  }

  template <typename T>
  void Shuffle(std::vector<T>& items) {
    std::shuffle(items.begin(), items.end(), engine_);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace farpoint
