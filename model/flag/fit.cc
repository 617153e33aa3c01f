#include "model/flag/fit.h"

#include <algorithm>
#include <cmath>

#include "model/flag/options.h"
#include "model/flag/support.h"
#include "model/gp/cholesky.h"
#include "model/gp/geometry.h"
#include "model/gp/tensors.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

constexpr FlagOptions kOptions;
constexpr Index kNeighbours = kOptions.neighbours, kImageComponents = kOptions.image_components;
constexpr double kTiny = 1e-12;

// For each point, the nearest others. Entry 0 is the point itself.
std::vector<simd::Smallest<float>> Neighbours(const Matrix& points) {
  constexpr Index kTile = 24;
  const PointSet set(ViewOf(points));
  SupportScratch scratch;
  std::vector<simd::Smallest<float>> all;
  for (Index first = 0; first < points.rows(); first += kTile) {
    const auto tile = ViewOf(points).Rows(first, std::min(kTile, points.rows() - first));
    std::ranges::copy(set.Nearest(tile, scratch), std::back_inserter(all));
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
Matrix Scatter(const Matrix& x, const Encoder& encoder, int features) {
  Matrix scatter = Gram(Centred(x)) / x.rows();
  for (int j = 0; j < features; ++j) {
    const Index first = encoder.first_input(j), end = encoder.first_input(j + 1);
    for (Index i = first; end - first > 1 && i < end; ++i) {
      scatter(i, i) += kNeighbours / std::max(1.0, 1.0 * (x.col(i).array() > 0).count());
    }
  }
  return scatter;
}

// Whitens the table, and then the directions between neighbours, which shows a thin sheet's normal
// even where the sheet curves. Neighbours seldom differ in a category, which would then outweigh
// the numbers, so a table with categories stops at the first step.
absl::StatusOr<Matrix> TableMetric(const Matrix& x, const Encoder& encoder, int features) {
  FARPOINT_ASSIGN_OR_RETURN(Matrix global,
                            Whitening(Scatter(x, encoder, features), kOptions.softness, x));
  if (x.cols() > features || x.rows() <= kNeighbours) return global;
  const auto neighbours = Neighbours(Product(x, global));
  Matrix directions(x.rows() * kNeighbours, x.cols());
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index k = 1; k <= kNeighbours; ++k) {
      directions.row(i * kNeighbours + k - 1) =
          (x.row(i) - x.row(neighbours[i].indices[k])) / std::sqrt(neighbours[i].values[k] + kTiny);
    }
  }
  return Whitening(Gram(directions), kOptions.local_softness, x);
}

// Replaces the images by their reduced form, and softly whitens that.
Matrix ImageMetric(Matrix& x, v1::ImageBasis& basis) {
  const Matrix roots = x.unaryExpr(&ImageReducer::Root);
  const Components leading = PrincipalComponents(roots, kImageComponents);
  Store(roots.colwise().mean(), basis.mutable_centre());
  Store(leading.directions, basis.mutable_components());

  const Index kept = leading.variances.size(), pixels = x.cols();
  const double total = Centred(roots).squaredNorm() / x.rows();
  Eigen::VectorXd variances(kept + 1);
  variances << leading.variances,
      std::max(0.0, total - leading.variances.sum()) / std::max<Index>(1, pixels - kept);
  SupportScratch scratch;
  x = Matrix::Map(ImageReducer(basis).Reduce(ViewOf(x), scratch).data, x.rows(), kept + 1);
  const Eigen::VectorXd scales =
      (variances.array() + kOptions.softness * total / pixels + kTiny).rsqrt();
  return Normalised(scales.asDiagonal(), x);
}

// Each point's offset is a `locality` share of the mean log squared distance to its neighbours.
void FitOffsets(const Matrix& points, double locality, v1::Support& support) {
  const auto neighbours = Neighbours(points);
  const Index count = std::min(kNeighbours, points.rows() - 1);
  std::vector<double> nearest;
  nearest.reserve(neighbours.size());
  for (const auto& own : neighbours) nearest.push_back(count > 0 ? own.values[1] : 1);
  std::ranges::sort(nearest);
  support.set_floor(std::max(kOptions.floor * nearest[nearest.size() / 2], kTiny));
  support.set_neighbours(static_cast<int>(std::max<Index>(count, 1)));
  for (const auto& own : neighbours) {
    double sum = 0;
    for (Index k = 1; k <= count; ++k) sum += std::log(own.values[k] + support.floor());
    support.add_offsets(locality * sum / support.neighbours());
  }
}

}  // namespace

absl::Status FitFlag(const TrainingSet& set, v1::Model& model) {
  const simd::FlushDenormals flush;
  const v1::Schema& schema = model.schema();
  const Index inputs = static_cast<Index>(set.encoder().inputs());
  const Index most =
      std::min<Index>(kOptions.most_points,
                      kOptions.most_values / (schema.has_image() ? kImageComponents : inputs));
  Random random(model.training().options().seed());
  Matrix x = DistinctRows(set.Inputs(set.Choose(2 * most, random)), most);

  v1::OodScore& score = *model.mutable_ood_score();
  v1::Support& support = *score.mutable_support();
  Matrix metric;
  if (schema.has_image()) {
    metric = ImageMetric(x, *support.mutable_image_basis());
  } else {
    FARPOINT_ASSIGN_OR_RETURN(metric, TableMetric(x, set.encoder(), schema.features_size()));
  }
  const Matrix points = Product(x, metric);
  Store(metric, support.mutable_metric());
  Store(points, support.mutable_points());
  FitOffsets(points, schema.has_image() ? kOptions.image_locality : kOptions.locality, support);
  Store(KMeans(points, kOptions.inducing_points), support.mutable_inducing_points());
  support.set_jitter(kOptions.jitter);
  support.set_layer_weight(kOptions.layer_weight);

  score.set_entropy_weight(kOptions.entropy_weight);
  score.set_entropy_floor(kOptions.entropy_floor *
                          FirstLayer(*model.stages().rbegin()).kernel_variance());
  return absl::OkStatus();
}

}  // namespace farpoint
