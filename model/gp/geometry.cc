#include "model/gp/geometry.h"

#include <Eigen/Eigenvalues>
#include <set>

namespace farpoint {
namespace {

// Gram-Schmidt on the rows; twice, as once loses orthogonality.
void Orthonormalise(Matrix& rows) {
  for (Index i = 0; i < rows.rows(); ++i) {
    for (int pass = 0; pass < 2; ++pass) {
      for (Index j = 0; j < i; ++j) rows.row(i) -= rows.row(i).dot(rows.row(j)) * rows.row(j);
      rows.row(i).normalize();
    }
  }
}

}  // namespace

Matrix DistinctRows(const Matrix& x, Index most) {
  const auto before = [&](Index a, Index b) {
    return std::ranges::lexicographical_compare(RowOf(ViewOf(x), a), RowOf(ViewOf(x), b));
  };
  std::set<Index, decltype(before)> seen(before);
  std::vector<Index> kept;
  for (Index i = 0; i < x.rows() && std::ssize(kept) < most; ++i) {
    if (seen.insert(i).second) kept.push_back(i);
  }
  return x(kept, Eigen::all);
}

Matrix KMeans(const Matrix& x, Index centres) {
  constexpr int kIterations = 10;
  Matrix means = DistinctRows(x, centres);
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    const Matrix distances = SquaredDistances(x, means);
    Matrix sums = Matrix::Zero(means.rows(), x.cols());
    std::vector<double> counts(means.rows());
    for (Index i = 0; i < x.rows(); ++i) {
      const std::span<const double> row = RowOf(ViewOf(distances), i);
      const Index nearest = std::ranges::min_element(row) - row.begin();
      sums.row(nearest) += x.row(i);
      ++counts[nearest];
    }
    for (Index k = 0; k < means.rows(); ++k) {
      if (counts[k] > 0) means.row(k) = sums.row(k) / counts[k];
    }
  }
  return means;
}

// Subspace iteration finds a few more directions than asked for, so the eigenproblem is small.
Components PrincipalComponents(const Matrix& x, Index count) {
  constexpr Index kSpare = 16;
  constexpr int kIterations = 8;
  count = std::min(count, x.cols());
  const Matrix centred = Centred(x) / std::sqrt(x.rows());
  // With fewer rows than columns, the covariance is larger than its factor.
  const Matrix covariance = x.rows() < x.cols() ? Matrix() : Gram(centred);
  const auto times_covariance = [&](const Matrix& left) {
    return covariance.size() > 0 ? Product(left, covariance)
                                 : Product(Product(ViewOf(left), Transposed(centred)), centred);
  };
  const double ridge = 1e-6 * centred.squaredNorm() + 1e-100;  // Keeps the basis at full rank.
  Matrix basis = Random(0).Normal(std::min(count + kSpare, x.cols()), x.cols());
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    basis = times_covariance(basis) + ridge * basis;
    Orthonormalise(basis);
  }
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(
      Product(ViewOf(times_covariance(basis)), Transposed(basis)));
  const Matrix leading = solver.eigenvectors().rightCols(count).rowwise().reverse();
  return {Product(Transposed(basis), ViewOf(leading)),
          solver.eigenvalues().tail(count).reverse().cwiseMax(0)};
}

}  // namespace farpoint
