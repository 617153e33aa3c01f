// Dense float64 matrices. Eigen holds them; large products go through the SIMD kernels, since
// Eigen would run at the speed of the oldest processor.
#pragma once

#include <Eigen/Core>
#include <span>

#include "model/simd/kernels.h"

namespace farpoint {

template <typename T>
using MatrixOf = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Matrix = MatrixOf<double>;
using Index = Eigen::Index;

template <typename T>
simd::View<const T> ViewOf(const MatrixOf<T>& matrix) {
  return {matrix.data(), static_cast<size_t>(matrix.rows()), static_cast<size_t>(matrix.cols())};
}

template <typename T>
simd::View<T> Into(MatrixOf<T>& matrix) {
  return {matrix.data(), static_cast<size_t>(matrix.rows()), static_cast<size_t>(matrix.cols())};
}

template <typename T>
simd::View<const T> Transposed(const MatrixOf<T>& matrix) {
  return ViewOf(matrix).Transposed();
}

template <typename T>
std::span<T> Values(MatrixOf<T>& matrix) {
  return {matrix.data(), static_cast<size_t>(matrix.size())};
}

// sum += left right, where an empty `sum` counts as zero. With `lower`, only that triangle is
// sure to be added to.
template <typename T>
void AddProduct(simd::View<const T> left, simd::View<const T> right, MatrixOf<T>& sum,
                bool lower = false);

template <typename T>
MatrixOf<T> Product(simd::View<const T> left, simd::View<const T> right) {
  MatrixOf<T> product;
  AddProduct(left, right, product);
  return product;
}

inline Matrix Product(const Matrix& left, const Matrix& right) {
  return Product(ViewOf(left), ViewOf(right));
}

// xᵀ x.
Matrix Gram(const Matrix& x);

// N x M, between the rows of x and of z.
Matrix SquaredDistances(const Matrix& x, const Matrix& z);

// N x M: variance exp(-|x_i - z_j|² / 2).
Matrix Rbf(const Matrix& x, const Matrix& z, double variance);

inline Matrix Scalar(double value) { return Matrix::Constant(1, 1, value); }

// A lower triangle is stored row by row.
constexpr Index TriangleSize(Index order) { return order * (order + 1) / 2; }

template <typename T>
MatrixOf<T> UnpackTriangle(const double* packed, Index order) {
  MatrixOf<T> matrix = MatrixOf<T>::Zero(order, order);
  for (Index i = 0; i < order; ++i) {
    matrix.row(i).head(i + 1) = Eigen::RowVectorXd::Map(packed + TriangleSize(i), i + 1).cast<T>();
  }
  return matrix;
}

template <typename T>
void PackTriangle(const MatrixOf<T>& matrix, double* packed) {
  for (Index i = 0; i < matrix.rows(); ++i) {
    Eigen::RowVectorXd::Map(packed + TriangleSize(i), i + 1) =
        matrix.row(i).head(i + 1).template cast<double>();
  }
}

}  // namespace farpoint
