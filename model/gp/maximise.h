#pragma once

#include <array>
#include <cstddef>

namespace farpoint {

// A local maximum of a function of a few numbers of about unit scale, by compass search: it steps
// along each axis while that gains, and halves the step when none does.
template <size_t kSize, typename Function>
std::array<double, kSize> Maximise(std::array<double, kSize> point, const Function& function) {
  constexpr double kFirstStep = 0.5, kLastStep = 0.004;
  constexpr int kMostRounds = 200;
  double best = function(point), step = kFirstStep;
  for (int round = 0; round < kMostRounds && step > kLastStep; ++round) {
    bool gained = false;
    for (size_t move = 0; move < 2 * kSize; ++move) {
      std::array<double, kSize> trial = point;
      trial[move / 2] += move % 2 == 0 ? step : -step;
      if (const double value = function(trial); value > best) {
        best = value;
        point = trial;
        gained = true;
      }
    }
    if (!gained) step /= 2;
  }
  return point;
}

}  // namespace farpoint
