#include "model/simd/packed.h"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace farpoint::simd {
namespace {

// Loops of a fixed length become vector moves.
template <typename T, typename U>
void CopyPanel(View<const U> from, T* __restrict to) {
  const U* __restrict line = from.data;
  for (size_t row = 0; row < from.rows; ++row, line += from.row_stride, to += kPanel<T>) {
    if (from.columns < kPanel<T>) {
      std::fill_n(to, kPanel<T>, 0);
      for (size_t j = 0; j < from.columns; ++j)
        to[j] = static_cast<T>(line[j * from.column_stride]);
    } else if (from.column_stride == 1) {
      for (size_t j = 0; j < kPanel<T>; ++j) to[j] = static_cast<T>(line[j]);
    } else {
      for (size_t j = 0; j < kPanel<T>; ++j) to[j] = static_cast<T>(line[j * from.column_stride]);
    }
  }
}

template <typename T>
bool IsHalfZero(const T* line) {
  std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t> bits = 0;
#pragma GCC unroll 16
  for (size_t j = 0; j < kPanel<T> / 2; ++j) bits |= std::bit_cast<decltype(bits)>(line[j]);
  return bits << 1 == 0;  // Without the sign.
}

}  // namespace

template <typename T>
template <typename U>
void Packed<T>::Fill(View<const U> matrix) {
  rows_ = matrix.rows;
  columns_ = matrix.columns;
  T* const values = values_.Padded(rows_, columns_).data;
  data_ = values;
  ranges_.clear();
  ranges_.reserve(2 * Padded<T>(columns_) / kPanel<T>);
  for (size_t first = 0; first < columns_; first += kPanel<T>) {
    T* panel = values + first * rows_;
    CopyPanel(matrix.Columns(first, std::min(kPanel<T>, columns_ - first)), panel);
    for (const T* half : {panel, panel + kPanel<T> / 2}) {
      Range range{0, rows_};
      while (range.begin < range.end && IsHalfZero(half + range.begin * kPanel<T>)) ++range.begin;
      while (range.begin < range.end && IsHalfZero(half + (range.end - 1) * kPanel<T>)) --range.end;
      ranges_.push_back(range.begin < range.end ? range : Range{rows_, 0});
    }
  }
}

template void Packed<float>::Fill(View<const float>);
template void Packed<float>::Fill(View<const double>);
template void Packed<double>::Fill(View<const double>);

}  // namespace farpoint::simd
