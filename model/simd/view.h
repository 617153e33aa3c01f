// Plain matrices for the SIMD kernels.
#pragma once

#include <cstddef>
#include <new>
#include <span>
#include <utility>

#include "hwy/aligned_allocator.h"

namespace farpoint::simd {

// A matrix that someone else owns. Only inputs may have a column stride other than 1.
template <typename T>
struct View {
  T* data = nullptr;
  size_t rows = 0, columns = 0;
  size_t row_stride = columns, column_stride = 1;

  T& operator()(size_t row, size_t column) const {
    return data[row * row_stride + column * column_stride];
  }
  T* Row(size_t row) const { return data + row * row_stride; }
  View Rows(size_t first, size_t count) const {
    return {Row(first), count, columns, row_stride, column_stride};
  }
  View Columns(size_t first, size_t count) const {
    return {data + first * column_stride, rows, count, row_stride, column_stride};
  }
  View Transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  operator View<const T>() const { return {data, rows, columns, row_stride, column_stride}; }
};

// Columns in a panel: one cache line, so a whole number of vectors on every target.
template <typename T>
inline constexpr size_t kPanel = 64 / sizeof(T);

template <typename T>
constexpr size_t Padded(size_t columns) {
  return (columns + kPanel<T> - 1) / kPanel<T> * kPanel<T>;
}

// A matrix's worth of working memory. It only grows, so that answering allocates nothing per row.
template <typename T>
class Buffer {
 public:
  // The values are left undefined.
  View<T> Shape(size_t rows, size_t columns) {
    if (rows * columns > capacity_) {
      auto larger = hwy::AllocateAligned<T>(rows * columns);
      if (!larger) throw std::bad_alloc();
      values_ = std::move(larger);
      capacity_ = rows * columns;
    }
    return {values_.get(), rows, columns};
  }

  // With room for whole panels, which the kernels write fastest.
  View<T> Padded(size_t rows, size_t columns) { return Shape(rows, simd::Padded<T>(columns)); }

 private:
  size_t capacity_ = 0;
  hwy::AlignedFreeUniquePtr<T[]> values_;
};

// All values of a matrix without gaps between its rows.
template <typename T>
std::span<T> Values(View<T> matrix) {
  return {matrix.data, matrix.rows * matrix.columns};
}

template <typename T>
std::span<T> RowOf(View<T> matrix, size_t row) {
  return {matrix.Row(row), matrix.columns};
}

}  // namespace farpoint::simd
