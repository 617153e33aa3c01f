#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "model/simd/view.h"

namespace farpoint::simd {

// A right-hand operand, cut into zero-padded panels of columns. Each panel knows which of its rows
// are not zero, so a product with a triangular matrix costs half. With panels of 4 columns:
//
//     a b c d | e f        panel 0: a b c d  g h i j  0 0 0 0    rows [0, 2)
//     g h i j | k l        panel 1: e f 0 0  k l 0 0  m n 0 0    rows [0, 3)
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
    rows_ = matrix.rows;
    columns_ = matrix.columns;
    T* const values = values_.Padded(rows_, columns_).data;
    data_ = values;
    ranges_.clear();
    ranges_.reserve(Padded<T>(columns_) / kPanel<T>);
    for (size_t first = 0; first < columns_; first += kPanel<T>) {
      T* panel = values + first * rows_;
      Copy(matrix.Columns(first, std::min(kPanel<T>, columns_ - first)), panel);
      const auto is_zero = [&](size_t row) {
        int nonzero = 0;
        for (size_t j = 0; j < kPanel<T>; ++j) nonzero += panel[row * kPanel<T> + j] != 0;
        return nonzero == 0;
      };
      Range range{0, rows_};
      while (range.begin < range.end && is_zero(range.begin)) ++range.begin;
      while (range.begin < range.end && is_zero(range.end - 1)) --range.end;
      ranges_.push_back(range);
    }
  }

  size_t rows() const { return rows_; }
  size_t columns() const { return columns_; }
  size_t panels() const { return ranges_.size(); }
  const T* panel(size_t index) const { return data_ + index * kPanel<T> * rows_; }
  Range range(size_t index) const { return ranges_[index]; }

 private:
  template <typename U>
  static void Copy(View<U> from, T* __restrict to) {
    const bool whole_lines = from.columns == kPanel<T> && from.column_stride == 1;
    if (from.columns < kPanel<T>) std::fill_n(to, from.rows * kPanel<T>, T{0});
    for (size_t row = 0; row < from.rows; ++row, to += kPanel<T>) {
      if (whole_lines) {
        for (size_t j = 0; j < kPanel<T>; ++j) to[j] = static_cast<T>(from.Row(row)[j]);
      } else {
        for (size_t j = 0; j < from.columns; ++j) to[j] = static_cast<T>(from(row, j));
      }
    }
  }

  size_t rows_ = 0, columns_ = 0;
  Buffer<T> values_;
  const T* data_ = nullptr;
  std::vector<Range> ranges_;
};

}  // namespace farpoint::simd
