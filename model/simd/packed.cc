#include "model/simd/packed.h"

#include <bit>
#include <cstdint>

namespace farpoint::simd {
namespace {

// A whole panel has loops of a fixed length, which the compiler turns into vector moves.
template <typename T, typename U>
void CopyPanel(View<const U> from, T* __restrict to) {
  const auto copy = [&](size_t columns, size_t stride) {
    const U* __restrict line = from.data;
    for (size_t row = 0; row < from.rows; ++row, line += from.row_stride, to += kPanel<T>) {
#pragma GCC unroll 16
      for (size_t j = 0; j < kPanel<T>; ++j) {
        to[j] = j < columns ? static_cast<T>(line[j * stride]) : 0;
      }
    }
  };
  if (from.columns < kPanel<T>) return copy(from.columns, from.column_stride);
  return from.column_stride == 1 ? copy(kPanel<T>, 1) : copy(kPanel<T>, from.column_stride);
}

template <typename T>
bool IsZero(const T* line) {
  std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t> bits = 0;
#pragma GCC unroll 16
  for (size_t j = 0; j < kPanel<T>; ++j) bits |= std::bit_cast<decltype(bits)>(line[j]);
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
  ranges_.reserve(Padded<T>(columns_) / kPanel<T>);
  for (size_t first = 0; first < columns_; first += kPanel<T>) {
    T* panel = values + first * rows_;
    CopyPanel(matrix.Columns(first, std::min(kPanel<T>, columns_ - first)), panel);
    Range range{0, rows_};
    while (range.begin < range.end && IsZero(panel + range.begin * kPanel<T>)) ++range.begin;
    while (range.begin < range.end && IsZero(panel + (range.end - 1) * kPanel<T>)) --range.end;
    ranges_.push_back(range);
  }
}

template void Packed<float>::Fill(View<const float>);
template void Packed<float>::Fill(View<const double>);
template void Packed<double>::Fill(View<const double>);

}  // namespace farpoint::simd
