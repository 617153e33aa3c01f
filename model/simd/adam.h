#pragma once

#include <cstdint>
#include <span>

namespace farpoint::simd {

struct AdamStep {
  int64_t age;  // Steps since the moments were zero, this one included.
  double learning_rate;
  double first_decay = 0.9, second_decay = 0.99;
  double averaging;  // The new parameters' weight in their running average.
};

// Arrays as long as the gradient.
struct AdamState {
  double *parameters, *average, *first_moment, *second_moment;
};

// One step of Adam (Kingma and Ba) up the gradient. Returns whether the gradient was finite.
bool Ascend(const AdamStep& step, std::span<const double> gradient, const AdamState& state);

}  // namespace farpoint::simd
