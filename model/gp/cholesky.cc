#include "model/gp/cholesky.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace farpoint {
namespace {

using Block = simd::View<double>;
using Simd = simd::Kernels<double>;

// Row by row: with l = (the inverse so far) (column i of the matrix) and d² = k_ii - |l|², row i of
// the inverse is [-lᵀ (the inverse so far), 1] / d.
bool InvertSmall(Block matrix, Block inverse) {
  for (size_t i = 0; i < matrix.rows; ++i) {
    double pivot = matrix(i, i);
    double* row = inverse.Row(i);
    for (size_t j = 0; j < i; ++j) {
      double l = 0;
      for (size_t k = 0; k <= j; ++k) l += inverse.Row(j)[k] * matrix.Row(i)[k];
      pivot -= l * l;
      for (size_t k = 0; k <= j; ++k) row[k] -= l * inverse.Row(j)[k];
    }
    if (!(pivot > 0 && std::isfinite(pivot))) return false;
    row[i] = 1;
    const double scale = 1 / std::sqrt(pivot);
    for (size_t k = 0; k <= i; ++k) row[k] *= scale;
  }
  return true;
}

// For [A Bᵀ; B C], with F = B L_A⁻ᵀ and L_S the factor of C - F Fᵀ, the inverse factor is
// [L_A⁻¹ 0; -L_S⁻¹ F L_A⁻¹ L_S⁻¹]. Reads and spoils the lower triangle; `inverse` starts at zero.
bool Invert(Block matrix, Block inverse) {
  if (matrix.rows <= 16) return InvertSmall(matrix, inverse);
  const size_t top = simd::Padded<double>(matrix.rows / 2), rest = matrix.rows - top;
  const Block first = inverse.Rows(0, top).Columns(0, top);
  const Block second = inverse.Rows(top, rest).Columns(top, rest);
  const Block schur = matrix.Rows(top, rest).Columns(top, rest);
  if (!Invert(matrix.Rows(0, top).Columns(0, top), first)) return false;
  const Matrix f = Product<double>(matrix.Rows(top, rest).Columns(0, top), first.Transposed());
  const Matrix minus_f = -f;
  Simd::Multiply(ViewOf(minus_f), simd::Packed<double>(Transposed(f)), schur,
                 {.add = true, .lower = true});
  if (!Invert(schur, second)) return false;
  Simd::Multiply(second, simd::Packed<double>(ViewOf(Product<double>(ViewOf(minus_f), first))),
                 inverse.Rows(top, rest).Columns(0, top));
  return true;
}

}  // namespace

absl::StatusOr<Matrix> InverseCholesky(const Matrix& covariance, double jitter) {
  constexpr double kFirstRetry = 1e-10;
  while (jitter <= kMaxJitter) {
    Matrix matrix = covariance, inverse = Matrix::Zero(covariance.rows(), covariance.cols());
    matrix.diagonal().array() += jitter * covariance.diagonal().mean();
    if (Invert(Into(matrix), Into(inverse))) return inverse;
    jitter = std::max(10 * jitter, kFirstRetry);
  }
  return Invalid("a covariance matrix is not positive definite, even with jitter ", kMaxJitter);
}

// A blocked Cholesky factorisation in place. A diagonal block holds the inverse of its factor.
absl::StatusOr<Matrix> SolvePositiveDefinite(Matrix covariance, Matrix right) {
  constexpr Index kBlock = 192;
  const Index order = covariance.rows();
  const auto sizes = [&](Index first) {
    const Index size = std::min(kBlock, order - first);
    return std::pair(size, order - first - size);
  };
  for (Index first = 0; first < order; first += kBlock) {
    const auto [size, rest] = sizes(first);
    FARPOINT_ASSIGN_OR_RETURN(const Matrix inverse,
                              InverseCholesky(covariance.block(first, first, size, size), 0));
    covariance.block(first, first, size, size) = inverse;
    const Matrix solved = Product(inverse, right.middleRows(first, size));
    right.middleRows(first, size) = solved;
    if (rest == 0) break;
    const Block below = Into(covariance).Rows(first + size, rest);
    const Matrix factor = Product<double>(below.Columns(first, size), Transposed(inverse)),
                 minus = -factor;
    covariance.block(first + size, first, rest, size) = factor;
    Simd::Multiply(ViewOf(minus), simd::Packed<double>(Transposed(factor)),
                   below.Columns(first + size, rest), {.add = true, .lower = true});
    right.bottomRows(rest) += Product(minus, solved);
  }
  for (Index first = (order - 1) / kBlock * kBlock; first >= 0; first -= kBlock) {
    const auto [size, rest] = sizes(first);
    const simd::View<const double> column = ViewOf(covariance).Columns(first, size);
    Matrix left = right.middleRows(first, size);
    if (rest > 0)
      left -= Product(column.Rows(first + size, rest).Transposed(),
                      ViewOf(right).Rows(first + size, rest));
    right.middleRows(first, size) = Product(column.Rows(first, size).Transposed(), ViewOf(left));
  }
  return right;
}

}  // namespace farpoint
