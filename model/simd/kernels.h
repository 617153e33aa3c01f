// The arithmetic under both the trainer and the predictor, dispatched at run time to the best SIMD
// target. Vector lanes run across columns and every sum runs in one order, so a row of the result
// does not depend on the other rows.
#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <span>
#include <string>

#include "model/simd/packed.h"

namespace farpoint::simd {

struct Write {
  bool add = false;    // Add to `out` instead of overwriting it.
  bool lower = false;  // Only the lower triangle is wanted; the rest is left undefined.
};

// The few smallest values offered so far, ascending. Among equals the earlier one stays.
template <typename T>
struct Smallest {
  static constexpr size_t kCapacity = 6;

  Smallest() { values.fill(std::numeric_limits<T>::infinity()); }

  void Offer(T value, size_t index) {
    if (!(value < values.back())) return;
    size_t at = kCapacity - 1;
    for (; at > 0 && value < values[at - 1]; --at) {
      values[at] = values[at - 1];
      indices[at] = indices[at - 1];
    }
    values[at] = value;
    indices[at] = index;
  }

  std::array<T, kCapacity> values;
  std::array<size_t, kCapacity> indices{};
};

// For T = float and double. Outputs may be wider than the result, up to its padding.
template <typename T>
struct Kernels {
  // out = left right, for N x K and K x M.
  static void Multiply(View<const T> left, const Packed<T>& right, View<T> out, Write write = {});

  // out(i, j) = |row i of left - column j of right|². Differences are squared directly, since
  // expanding the square would cancel in float32.
  static void SquaredDistances(View<const T> left, const Packed<T>& right, View<T> out);

  // out(i, j) = Σ_k |left(i, k) - right(k, j)|.
  static void ManhattanDistances(View<const T> left, const Packed<T>& right, View<T> out);

  // values = scale exp(slope values), where slope values <= 0.
  static void Exp(std::span<T> values, T slope, T scale);

  static void Sqrt(std::span<T> values);

  // out(i, 0) = |row i|².
  static void SquaredNorms(View<const T> matrix, View<T> out);

  // Turns [C, B] into [I, C⁻¹ B], for a small, positive definite C. The rows must be padded.
  static void Solve(View<T> system);

  // Offers each of `values` to `smallest`, with its index.
  static void Select(std::span<const T> values, Smallest<T>& smallest);
};

// The name of the target in use, such as "AVX2".
std::string TargetName();

// Treats denormal numbers as zero on this thread while it lives. A kernel's far tail is full of
// them, and some processors take a hundred times longer over each.
class FlushDenormals {
 public:
  FlushDenormals();
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  unsigned saved_;
};

}  // namespace farpoint::simd
