#pragma once

#include <cstdint>

namespace farpoint {

// A hash of a number: SplitMix64's finaliser.
constexpr uint64_t Mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

}  // namespace farpoint
