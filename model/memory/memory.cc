#include "model/memory/memory.h"

#include <algorithm>
#include <cmath>

#include "model/gp/tensors.h"

namespace farpoint {
namespace {

using Doubles = simd::Kernels<double>;

MatrixOf<float> Weighted(const v1::Memory& stored) {
  const v1::Tensor& points = stored.points();
  return (Matrix::Map(points.values().data(), points.rows(), points.columns()) *
          ToMatrix(stored.weights()).row(0).asDiagonal())
      .cast<float>();
}

// Overwrites `right` with C⁻¹ right, and the lower triangle of C with its Cholesky factor, whose
// diagonal holds the reciprocals. At this size plain loops are quicker than Eigen's.
void Solve(Matrix& c, Matrix& right) {
  const Index size = c.rows();
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) {
      double sum = c(i, j);
      for (Index k = 0; k < j; ++k) sum -= c(i, k) * c(j, k);
      c(i, j) = j < i ? sum * c(j, j) : 1 / std::sqrt(sum);
    }
  }
  const auto eliminate = [&](Index i, Index k, double entry) {
    for (Index p = 0; p < right.cols(); ++p) right(i, p) -= entry * right(k, p);
  };
  for (Index i = 0; i < size; ++i) {
    for (Index k = 0; k < i; ++k) eliminate(i, k, c(i, k));
    right.row(i) *= c(i, i);
  }
  for (Index i = size - 1; i >= 0; --i) {
    for (Index k = i + 1; k < size; ++k) eliminate(i, k, c(k, i));
    right.row(i) *= c(i, i);
  }
}

}  // namespace

Memory::Memory(const v1::Memory& stored)
    : stored_(stored),
      search_weights_(stored.weights().values().begin(), stored.weights().values().end()),
      tree_(Weighted(stored)) {}

void Memory::Condition(std::span<const double> z, const KdTree::Exclusion& exclusion,
                       LocalGp& gp) const {
  gp.query.resize(z.size());
  for (size_t j = 0; j < z.size(); ++j) gp.query[j] = static_cast<float>(z[j] * search_weights_[j]);
  const auto nearest = tree_.Nearest(gp.query, stored_.neighbours(), exclusion, gp.search);

  const Index count = std::ssize(nearest), outputs = stored_.residuals().columns();
  const double* weights = stored_.weights().values().data();
  gp.offsets.setZero(count + 1, std::ssize(z));
  gp.residuals.resize(count, outputs);
  for (Index k = 0; k < count; ++k) {
    const double* point = ViewOf(stored_.points()).Row(nearest[k].index);
    for (Index j = 0; j < gp.offsets.cols(); ++j) gp.offsets(k, j) = (point[j] - z[j]) * weights[j];
    std::copy_n(ViewOf(stored_.residuals()).Row(nearest[k].index), outputs, &gp.residuals(k, 0));
  }
  gp.packed.Pack(Transposed(gp.offsets));
  gp.distances.resize(count + 1, count + 1);
  Doubles::SquaredDistances(ViewOf(gp.offsets), gp.packed, Into(gp.distances));
  gp.kernel = gp.distances = gp.distances.cwiseSqrt();
  Doubles::Exp(Values(gp.kernel), -1, stored_.signal());

  const auto cross = gp.kernel.col(count).head(count);
  gp.factor = gp.kernel.topLeftCorner(count, count);
  gp.factor.diagonal().array() += stored_.noise();
  gp.solved.resize(count, outputs + 1);
  gp.solved.leftCols(outputs) = gp.residuals;
  gp.solved.col(outputs) = cross;
  Solve(gp.factor, gp.solved);

  gp.mean.resize(outputs);
  gp.misfit = 0;
  for (Index p = 0; p < outputs; ++p) {
    gp.mean[p] = cross.dot(gp.solved.col(p));
    gp.misfit += gp.residuals.col(p).dot(gp.solved.col(p));
  }
  gp.variance =
      stored_.noise() + std::max(0.0, stored_.signal() - cross.dot(gp.solved.col(outputs)));
}

void Memory::Correct(Latents& f, size_t row, LocalGp& gp,
                     const KdTree::Exclusion& exclusion) const {
  gp.point.resize(search_weights_.size());
  WritePoint(f, row, gp.point);
  Condition(gp.point, exclusion, gp);
  for (int p = 0; p < f.outputs; ++p) {
    f.corrections[row * f.outputs + p] = stored_.residual_scales(p) * gp.mean[p];
  }
  const double freedom = stored_.degrees_of_freedom(), doubt = gp.variance - stored_.noise();
  const double widening =
      (freedom + gp.misfit) / (freedom + static_cast<double>(gp.residuals.size()));
  f.locals[row] = {widening * doubt, widening * stored_.noise(),
                   std::pow(doubt / stored_.signal(), 2)};
}

void WritePoint(const Latents& f, size_t row, std::span<double> z) {
  constexpr double kLargest = 1e12;  // Keeps a prediction that has overflowed out of the search.
  std::ranges::copy(RowOf(f.inputs, row), z.begin());
  for (size_t p = 0; p < f.outputs; ++p) {
    const double prediction = f.predictions[row * f.outputs + p];
    z[f.inputs.columns + p] = std::abs(prediction) < kLargest ? prediction : kLargest;
  }
}

}  // namespace farpoint
