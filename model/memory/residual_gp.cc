#include "model/memory/residual_gp.h"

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

}  // namespace

ResidualGp::ResidualGp(const v1::Memory& stored)
    : stored_(stored),
      search_weights_(stored.weights().values().begin(), stored.weights().values().end()),
      points_(ViewOf(Weighted(stored)), stored.search_slack()) {}

void ResidualGp::Condition(std::span<const double> z, simd::Exclusion exclusion,
                           LocalGp& gp) const {
  gp.query.resize(z.size());
  for (size_t j = 0; j < z.size(); ++j) gp.query[j] = static_cast<float>(z[j] * search_weights_[j]);
  std::vector<simd::Neighbour>& nearest = gp.nearest;
  nearest.resize(stored_.neighbours());
  points_.Nearest({gp.query.data(), 1, z.size()}, {nearest.data(), 1, nearest.size()}, exclusion);
  std::erase_if(nearest, [](const simd::Neighbour& point) { return !point.found(); });

  const Index count = std::ssize(nearest), outputs = stored_.residuals().columns();

  gp.offsets.resize(count + 1, std::ssize(z));
  gp.offsets.row(count).setZero();
  gp.residuals.resize(count, outputs);
  for (Index k = 0; k < count; ++k) {
    points_.Offset(nearest[k].index, gp.query, &gp.offsets(k, 0));
    std::copy_n(ViewOf(stored_.residuals()).Row(nearest[k].index), outputs, &gp.residuals(k, 0));
  }
  for (Index j = 0; j < gp.offsets.cols(); ++j) {
    const double weight = stored_.weights().values(static_cast<int>(j));
    if (weight != search_weights_[j]) gp.offsets.col(j) *= weight / search_weights_[j];
  }
  gp.packed.Pack(Transposed(gp.offsets));
  gp.distances.resize(count + 1, count + 1);
  Doubles::SquaredDistances(ViewOf(gp.offsets), gp.packed, Into(gp.distances));
  Doubles::Sqrt(Values(gp.distances));
  gp.kernel = gp.distances;
  Doubles::Exp(Values(gp.kernel), -1, stored_.signal());

  const auto cross = gp.kernel.col(count).head(count);
  const simd::View<double> padded = gp.system.Padded(count, count + outputs + 1);
  std::ranges::fill(Values(padded), 0);
  auto system = Matrix::Map(padded.data, count, padded.columns);
  system.leftCols(count) = gp.kernel.topLeftCorner(count, count);
  system.diagonal().array() += stored_.noise();
  system.middleCols(count, outputs) = gp.residuals;
  system.col(count + outputs) = cross;
  Doubles::Solve(padded);
  gp.solved = system.middleCols(count, outputs + 1);

  gp.mean.resize(outputs);
  gp.misfit = 0;
  for (Index p = 0; p < outputs; ++p) {
    gp.mean[p] = cross.dot(gp.solved.col(p));
    gp.misfit += gp.residuals.col(p).dot(gp.solved.col(p));
  }
  gp.variance =
      stored_.noise() + std::max(0.0, stored_.signal() - cross.dot(gp.solved.col(outputs)));
}

void ResidualGp::Correct(Latents& f, size_t row, LocalGp& gp, simd::Exclusion exclusion) const {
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
