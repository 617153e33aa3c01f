#include "model/flag/fit_knn.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "model/flag/knn.h"
#include "model/flag/options.h"
#include "model/gp/cholesky.h"
#include "model/gp/geometry.h"
#include "model/gp/tensors.h"

namespace farpoint {
namespace {

constexpr Index kNeighbours = kFlagOptions.neighbours;
constexpr double kTiny = 1e-12;

using Neighbourhood = std::array<simd::Neighbour, kNeighbours + 1>;

// A series gets none. Its later rows lie outside the tree's boxes, where an inexact search errs
// more than it does for the rows that calibrate.
double SearchSlack(const Matrix& points, bool series) {
  if (series) return 0;
  return std::min(kFlagOptions.search_slack_per_dimension * static_cast<double>(points.cols() - 1),
                  kFlagOptions.most_search_slack);
}

// For every `step`-th point, the nearest others. Entry 0 is the point itself.
std::vector<Neighbourhood> Neighbours(const Matrix& points, bool series, size_t step = 1) {
  constexpr size_t kTile = 48;
  const simd::PointSet set = PointSetOf(ViewOf(points), SearchSlack(points, series));
  simd::View<const double> queries = ViewOf(points);
  queries.rows /= step;
  queries.row_stride *= step;
  ScorerScratch scratch;
  std::vector<Neighbourhood> all(queries.rows);
  for (size_t first = 0; first < queries.rows; first += kTile) {
    const auto tile = queries.Rows(first, std::min(kTile, queries.rows - first));
    const auto nearest = Nearest(set, tile, kNeighbours + 1, scratch);
    for (size_t i = 0; i < tile.rows; ++i) {
      std::ranges::copy(RowOf(nearest, i), all[first + i].begin());
    }
  }
  return all;
}

// Scales a metric so that x has a total variance of 1 under it, which suits a unit lengthscale.
Matrix Normalised(const Matrix& metric, const Matrix& x) {
  const double variance = Centred(Product(x, metric)).squaredNorm() / x.rows();
  return variance > kTiny ? Matrix(metric / std::sqrt(variance)) : metric;
}

// The metric under which `scatter` is round, but for a `softness` share of its mean variance.
absl::StatusOr<Matrix> Whitening(Matrix scatter, double softness, const Matrix& x) {
  scatter /= scatter.diagonal().mean() + kTiny;
  scatter.diagonal().array() += softness;
  FARPOINT_ASSIGN_OR_RETURN(const Matrix inverse, InverseCholesky(scatter, 0));
  return Normalised(inverse.transpose(), x);
}

// Whitening alone would put the rows of a rare category far from all others. They would set the
// flag's threshold, and hide faults in the numbers. So an indicator's variance is raised, the more
// as its category has too few rows to be each other's neighbours.
Matrix Scatter(const Matrix& x, const Layout& layout) {
  Matrix scatter = Gram(Centred(x)) / x.rows();
  for (int j = 0; j < layout.schema.features_size(); ++j) {
    const Index first = layout.encoder.first_input(j), end = layout.encoder.first_input(j + 1);
    for (Index i = first; end - first > 1 && i < end; ++i) {
      scatter(i, i) += kNeighbours / std::max(1.0, 1.0 * (x.col(i).array() > 0).count());
    }
  }
  return scatter;
}

// The directions between rows that are neighbours under `metric`, each of unit length under it.
Matrix Steps(const Matrix& x, const Matrix& metric, bool series) {
  constexpr Index kEnoughRows = 2048;
  const Index step = std::max<Index>(1, x.rows() / kEnoughRows);
  const auto neighbours = Neighbours(Product(x, metric), series, step);
  Matrix steps(std::ssize(neighbours) * kNeighbours, x.cols());
  for (Index i = 0; i < std::ssize(neighbours); ++i) {
    for (Index k = 1; k <= kNeighbours; ++k) {
      steps.row(i * kNeighbours + k - 1) = (x.row(i * step) - x.row(neighbours[i][k].index)) /
                                           std::sqrt(neighbours[i][k].squared_distance + kTiny);
    }
  }
  return steps;
}

// The metric M Mᵀ is a precision, up to its scale: under it the rows have a variance of 1 in all,
// so 1 / D in each direction. This adds the slack to the covariance that it stands for.
Matrix Loosened(const Matrix& metric, const Layout& layout) {
  if (layout.slack.empty()) return metric;
  const auto slack = Eigen::VectorXd::Map(layout.slack.data(), metric.rows());
  Matrix inner = Gram(Matrix(slack.cwiseSqrt().asDiagonal() * metric)) * metric.rows();
  inner.diagonal().array() += 1;
  const absl::StatusOr<Matrix> inverse = InverseCholesky(inner, 0);
  return inverse.ok() ? Product(ViewOf(metric), Transposed(*inverse)) : metric;
}

// The same distances, along the principal axes of x, where a k-d tree's boxes fit the rows best.
Matrix Aligned(const Matrix& metric, const Matrix& x) {
  constexpr Index kMostAxes = 64;  // With more, boxes hardly help.
  if (metric.cols() > kMostAxes) return metric;
  return Product(metric, PrincipalComponents(Product(x, metric), metric.cols()).directions);
}

// Each point's offset is a `locality` share of the mean log squared distance to its neighbours.
v1::Support SupportUnder(const Matrix& metric, const Matrix& x, double locality,
                         bool series = false) {
  // Slack draws a series' points together, but makes no smaller step any more telling.
  const double least_floor = series ? kFlagOptions.series_floor : kTiny;
  v1::Support support;
  const Matrix points = Product(x, metric);
  Store(metric, support.mutable_metric());
  support.set_search_slack(SearchSlack(points, series));
  Store(points, support.mutable_points());
  const auto neighbours = Neighbours(points, series);
  const Index count = std::min(kNeighbours, points.rows() - 1);
  std::vector<double> nearest;
  nearest.reserve(neighbours.size());
  for (const auto& own : neighbours) nearest.push_back(count > 0 ? own[1].squared_distance : 1);
  std::ranges::sort(nearest);
  support.set_floor(std::max(kFlagOptions.floor * nearest[nearest.size() / 2], least_floor));
  support.set_neighbours(static_cast<int>(std::max<Index>(count, 1)));
  for (const auto& own : neighbours) {
    double sum = 0;
    for (Index k = 1; k <= count; ++k) sum += std::log(own[k].squared_distance + support.floor());
    support.add_offsets(locality * sum / support.neighbours());
  }
  return support;
}

}  // namespace

v1::Support FitPlainSupport(const Matrix& x, const Layout& layout) {
  return SupportUnder(
      Aligned(Loosened(Normalised(Matrix::Identity(x.cols(), x.cols()), x), layout), x), x,
      kFlagOptions.plain_locality, !layout.slack.empty());
}

// Whitens the table, and then the directions between neighbours, which shows a thin sheet's normal
// even where the sheet curves. Neighbours seldom differ in a category, which would then outweigh
// the numbers, so a table with categories stops at the first step.
absl::StatusOr<v1::Support> FitWhitenedSupport(const Matrix& x, const Layout& layout) {
  FARPOINT_ASSIGN_OR_RETURN(Matrix metric, Whitening(Scatter(x, layout), kFlagOptions.softness, x));
  if (x.cols() == std::ssize(layout.numbers) && x.rows() > kNeighbours) {
    FARPOINT_ASSIGN_OR_RETURN(metric,
                              Whitening(Gram(Steps(x, metric, layout.schema.in_time_order())),
                                        kFlagOptions.local_softness, x));
  }
  return SupportUnder(Aligned(Loosened(metric, layout), x), x, kFlagOptions.locality,
                      !layout.slack.empty());
}

v1::Support FitReducedSupport(Matrix x, bool embedding) {
  Matrix prepared = x;
  for (Index i = 0; i < x.rows(); ++i) Reducer::Prepare(embedding, RowOf(Into(prepared), i));
  const Components leading = PrincipalComponents(
      prepared, embedding ? kFlagOptions.embedding_components : kFlagOptions.image_components);
  v1::ImageBasis basis;
  Store(prepared.colwise().mean(), basis.mutable_centre());
  Store(leading.directions, basis.mutable_components());
  basis.set_unit_length(embedding);

  const Index kept = leading.variances.size(), inputs = x.cols();
  const double total = Centred(prepared).squaredNorm() / x.rows();
  prepared.resize(0, 0);
  Eigen::VectorXd variances(kept + 1);
  variances << leading.variances,
      std::max(0.0, total - leading.variances.sum()) / std::max<Index>(1, inputs - kept);
  ScorerScratch scratch;
  x = Matrix::Map(Reducer(basis).Reduce(ViewOf(x), scratch).data, x.rows(), kept + 1);
  const double softness = embedding ? kFlagOptions.embedding_softness : kFlagOptions.softness;
  const Eigen::VectorXd scales = (variances.array() + softness * total / inputs + kTiny).rsqrt();
  v1::Support support =
      SupportUnder(Normalised(scales.asDiagonal(), x), x, kFlagOptions.reduced_locality);
  *support.mutable_image_basis() = std::move(basis);
  return support;
}

void AddLayer(int inducing_points, v1::Support& support) {
  Store(KMeans(ToMatrix(support.points()), inducing_points), support.mutable_inducing_points());
  support.set_jitter(kFlagOptions.jitter);
}

}  // namespace farpoint
