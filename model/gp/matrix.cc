#include "model/gp/matrix.h"

namespace farpoint {

template <typename T>
void AddProduct(simd::View<const T> left, simd::View<const T> right, MatrixOf<T>& sum, bool lower) {
  constexpr size_t kDepth = 256;  // Terms at a time, so that a packed panel stays in cache.
  const bool fresh = sum.size() == 0;
  if (fresh) sum.resize(left.rows, right.columns);
  if (fresh && (lower || right.rows == 0)) sum.setZero();
  for (size_t first = 0; first < right.rows; first += kDepth) {
    const size_t count = std::min(kDepth, right.rows - first);
    simd::Kernels<T>::Multiply(left.Columns(first, count),
                               simd::Packed<T>(right.Rows(first, count)), Into(sum),
                               {.add = !fresh || first > 0, .lower = lower});
  }
}

template void AddProduct(simd::View<const float>, simd::View<const float>, MatrixOf<float>&, bool);
template void AddProduct(simd::View<const double>, simd::View<const double>, Matrix&, bool);

Matrix Gram(const Matrix& x) {
  Matrix gram;
  AddProduct(Transposed(x), ViewOf(x), gram, /*lower=*/true);
  return gram.selfadjointView<Eigen::Lower>();
}

Matrix SquaredDistances(const Matrix& x, const Matrix& z) {
  Matrix distances(x.rows(), z.rows());
  simd::Kernels<double>::SquaredDistances(ViewOf(x), simd::Packed<double>(Transposed(z)),
                                          Into(distances));
  return distances;
}

Matrix Rbf(const Matrix& x, const Matrix& z, double variance) {
  Matrix kernel = SquaredDistances(x, z);
  simd::Kernels<double>::Exp(Values(kernel), -0.5, variance);
  return kernel;
}

}  // namespace farpoint
