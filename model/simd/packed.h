#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <vector>

#include "model/simd/view.h"

namespace farpoint::simd {

// A right-hand operand, cut into zero-padded panels of columns. Each half of a panel knows which of
// its rows are not zero, so a product with a triangular matrix costs half. With panels of 4
// columns:
//
//     a b c d | e f        panel 0: a b c d  g h 0 0  0 0 0 0    rows [0, 2) and [0, 1)
//     g h 0 0 | k l        panel 1: e f 0 0  k l 0 0  m n 0 0    rows [0, 3) and none
//     0 0 0 0 | m n
template <typename T>
class Packed {
 public:
  struct Range {
    size_t begin, end;
  };

  Packed() = default;

  template <typename U>
  explicit Packed(View<U> matrix) {
    Pack(matrix);
  }

  // Replaces the contents, in the same memory if they fit.
  template <typename U>
  void Pack(View<U> matrix) {
    Fill<std::remove_const_t<U>>(matrix);
  }

  size_t rows() const { return rows_; }
  size_t columns() const { return columns_; }
  size_t panels() const { return ranges_.size() / 2; }
  const T* panel(size_t index) const { return data_ + index * kPanel<T> * rows_; }
  // Of one or two half panels, from the `first` on. If they are all zero, it is [rows, 0).
  Range range(size_t first, size_t halves) const {
    const Range one = ranges_[first], last = ranges_[first + halves - 1];
    return {std::min(one.begin, last.begin), std::max(one.end, last.end)};
  }

 private:
  template <typename U>
  void Fill(View<const U> matrix);

  size_t rows_ = 0, columns_ = 0;
  Buffer<T> values_;
  const T* data_ = nullptr;
  std::vector<Range> ranges_;
};

}  // namespace farpoint::simd
