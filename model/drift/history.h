// How far ordinary stretches of a column stray from the whole, where its rows are not independent.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "farpoint/v1/drift.pb.h"

namespace farpoint {

// A length is known only if the history holds this many stretches of it.
inline constexpr size_t kLeastStretches = 6;

// `states` has each row's state in order, from 0 to count - 1. The distance between shares is
// Kolmogorov's if the states are `ordered`, and otherwise the total variation. The history is empty
// if the stretches differ no more than independent rows would, unless they are known to be
// `dependent`.
v1::History FitHistory(std::span<const uint8_t> states, size_t count, bool ordered,
                       bool dependent = false);

bool IsValidHistory(const v1::History& history, size_t states);

// The room that `wander`, a part of `history`, gives a batch. A longer one than the history knows
// gets that of its longest stretch.
inline double Room(const v1::History& history, const v1::Wander& wander, int64_t rows) {
  const int64_t known = std::max<int64_t>(1, std::min(rows, history.stretch_rows()));
  return wander.scale() * std::pow(static_cast<double>(known), -wander.decay());
}

inline double RoomOfState(const v1::History& history, size_t state, int64_t rows) {
  if (history.states().empty()) return 0;
  return Room(history, history.states(static_cast<int>(state)), rows);
}

}  // namespace farpoint
