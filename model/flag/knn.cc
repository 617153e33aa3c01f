#include "model/flag/knn.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "model/gp/cholesky.h"
#include "model/gp/tensors.h"

namespace farpoint {
namespace {

using Doubles = simd::Kernels<double>;
using Singles = simd::Kernels<float>;

simd::View<const float> Narrow(simd::View<const double> wide, simd::Buffer<float>& buffer) {
  const simd::View<float> narrow = buffer.Shape(wide.rows, wide.columns);
  for (size_t i = 0; i < wide.rows; ++i) std::ranges::copy(RowOf(wide, i), narrow.Row(i));
  return narrow;
}

double Dot(std::span<const double> a, const double* b) {
  return std::inner_product(a.begin(), a.end(), b, 0.0);
}

// A number moves a row along its own input; a category, from the column's average towards itself.
Matrix Directions(const v1::Support& stored, const Layout& layout) {
  const Matrix metric = ToMatrix(stored.metric()), centre = ToMatrix(layout.scaling.input_centre());
  Matrix directions = metric;
  for (int j = 0; j < layout.schema.features_size(); ++j) {
    const Index first = layout.encoder.first_input(j);
    const Index count = layout.encoder.first_input(j + 1) - first;
    if (count <= 1) continue;
    directions.middleRows(first, count).rowwise() -=
        Product(ViewOf(centre).Columns(first, count), ViewOf(metric).Rows(first, count)).row(0);
  }
  for (Index i = 0; i < directions.rows(); ++i) directions.row(i).normalize();
  return directions;
}

class KnnScorer : public Scorer {
 public:
  // `inverse` is the inverse Cholesky factor of the layer's kernel matrix; empty without a layer.
  KnnScorer(const v1::Support& stored, const Layout& layout, const Matrix& inverse)
      : stored_(stored),
        layout_(layout),
        embedder_(stored),
        points_(PointSetOf(ViewOf(stored.points()), stored.search_slack())),
        inducing_(ViewOf(stored.inducing_points()).Transposed()),
        whitening_(Transposed(inverse)) {
    if (stored.has_image_basis()) return;
    const Matrix directions = Directions(stored, layout);
    directions_.Pack(Transposed(directions));
    coordinates_ = Product(ViewOf(directions), ViewOf(stored.points()).Transposed()).cast<float>();
  }

  void Score(const ScorerRows& rows, std::span<double> scores,
             ScorerScratch& scratch) const override {
    const simd::View<const double> embedded = embedder_.Embed(rows.inputs, scratch);
    const auto nearest = Nearest(points_, embedded, stored_.neighbours(), scratch);
    for (size_t i = 0; i < scores.size(); ++i) {
      double product = 1, offsets = 0;
      for (const simd::Neighbour& point : RowOf(nearest, i)) {
        product *= point.squared_distance + stored_.floor();
        offsets += stored_.offsets(static_cast<int>(point.index));
      }
      scores[i] = (std::log(product) - offsets) / stored_.neighbours();
    }
    if (whitening_.rows() == 0) return;
    LayerVariances(embedded, scratch);
    for (size_t i = 0; i < scores.size(); ++i) {
      scores[i] += stored_.layer_weight() * std::log(scratch.layer_variances[i]);
    }
  }

  // Freeing a direction takes its share out of the squared distance to each point.
  void Blame(const ScorerRows& row, std::span<Attribution> attributions,
             ScorerScratch& scratch) const override {
    if (stored_.has_image_basis()) return BlameEntries(row, attributions);
    const simd::View<const double> embedded = embedder_.Embed(row.inputs, scratch);
    const simd::View<double> own = scratch.reduced.Padded(1, embedded.columns);
    Doubles::Multiply(embedded, directions_, own);
    const std::span<float> distances = Values(scratch.distances.Shape(1, points_.size()));
    points_.Distances(Values(Narrow(embedded, scratch.narrow)), distances);
    simd::Smallest<float> nearest;
    Singles::Select(distances, nearest);
    const double before = SumOfLogs(nearest);

    const std::span<float> freed = Values(scratch.along.Shape(1, distances.size()));
    for (size_t j = 0; j < attributions.size(); ++j) {
      if (layout_.encoder.first_input(j) == layout_.encoder.first_input(j + 1)) continue;
      const size_t input = InputOf(j, row.values(0, j));
      const auto from = static_cast<float>(own(0, input));
      const float* to = ViewOf(coordinates_).Row(input);
      for (size_t i = 0; i < freed.size(); ++i) {
        freed[i] = distances[i] - (from - to[i]) * (from - to[i]);
      }
      nearest = {};
      Singles::Select(freed, nearest);
      attributions[j] = {before - SumOfLogs(nearest),
                         Expected(j, row.inputs.data, embedded.data, nearest, scratch)};
    }
  }

 private:
  // The layer stays in float64: near the data h is about 1e-7, which float32 would lose.
  void LayerVariances(simd::View<const double> embedded, ScorerScratch& scratch) const {
    constexpr double kLeastVariance = 1e-12;
    const simd::View<double> kernel = scratch.kernel.Padded(embedded.rows, whitening_.rows());
    const simd::View<double> whitened = scratch.whitened.Padded(embedded.rows, whitening_.rows());
    scratch.layer_variances.resize(embedded.rows);
    Doubles::SquaredDistances(embedded, inducing_, kernel);
    Doubles::Exp(Values(kernel), -0.5, 1);
    Doubles::Multiply(kernel, whitening_, whitened);
    Doubles::SquaredNorms(whitened, {scratch.layer_variances.data(), embedded.rows, 1});
    for (double& h : scratch.layer_variances) h = std::max(1 - h, kLeastVariance);
  }

  double SumOfLogs(const simd::Smallest<float>& nearest) const {
    double sum = 0;
    for (int k = 0; k < stored_.neighbours(); ++k) {
      sum += std::log(std::max(nearest.values[k], 0.0F) + stored_.floor());
    }
    return sum;
  }

  // A number's input; or a category's indicator, for which the commonest stands if it has none.
  size_t InputOf(size_t feature, double value) const {
    const size_t first = layout_.encoder.first_input(feature);
    const auto& indicators = layout_.encoder.encoding(feature).category().indicators();
    if (const auto own = std::ranges::find(indicators, value); own != indicators.end()) {
      return first + (own - indicators.begin());
    }
    const double* shares = layout_.scaling.input_centre().data() + first;
    return first + (std::max_element(shares, shares + indicators.size()) - shares);
  }

  // The feature's value that takes the row nearest to the mean of its neighbours.
  double Expected(size_t feature, const double* inputs, const double* embedded,
                  const simd::Smallest<float>& nearest, ScorerScratch& scratch) const {
    const simd::View<const double> metric = ViewOf(stored_.metric());
    const std::span<double> step = Values(scratch.basis.Shape(1, metric.columns));
    const auto add = [&](double weight, const double* vector) {
      for (size_t d = 0; d < step.size(); ++d) step[d] += weight * vector[d];
    };
    std::ranges::fill(step, 0);
    add(-1, embedded);
    for (int k = 0; k < stored_.neighbours(); ++k) {
      add(1.0 / stored_.neighbours(), ViewOf(stored_.points()).Row(nearest.indices[k]));
    }
    const size_t first = layout_.encoder.first_input(feature);
    const auto square = [&](size_t input) { return Dot(RowOf(metric, input), metric.Row(input)); };
    const auto& indicators = layout_.encoder.encoding(feature).category().indicators();
    if (indicators.empty()) return inputs[first] + Dot(step, metric.Row(first)) / square(first);

    // The step from no category at all, and the category that comes nearest to making it.
    for (size_t i = first; i < first + indicators.size(); ++i) {
      add(inputs[i] + layout_.scaling.input_centre(static_cast<int>(i)), metric.Row(i));
    }
    double least = std::numeric_limits<double>::infinity(), category = kMissing;
    for (int c = 0; c < indicators.size(); ++c) {
      const double miss = square(first + c) - 2 * Dot(step, metric.Row(first + c));
      if (miss < least) category = indicators[c];
      least = std::min(least, miss);
    }
    return category;
  }

  // An embedding's entries mean little alone, so each is just set against its average.
  void BlameEntries(const ScorerRows& row, std::span<Attribution> attributions) const {
    const double length = std::sqrt(Dot(RowOf(row.inputs, 0), row.inputs.data));
    for (const int j : layout_.numbers) {
      const size_t input = layout_.encoder.first_input(j);
      const double expected = length * ViewOf(stored_.image_basis().centre())(0, input);
      attributions[j] = {std::pow(row.inputs(0, input) - expected, 2), expected};
    }
  }

  const v1::Support& stored_;
  const Layout& layout_;
  Embedder embedder_;
  simd::PointSet points_;
  simd::Packed<double> inducing_, whitening_;
  // For Blame: the unit direction in which each input moves a row, as columns, and each point's
  // coordinate along it, inputs x points.
  simd::Packed<double> directions_;
  MatrixOf<float> coordinates_;
};

}  // namespace

Reducer::Reducer(const v1::ImageBasis& basis)
    : unit_length_(basis.unit_length()),
      centre_(basis.centre().values().begin(), basis.centre().values().end()),
      components_(ViewOf(basis.components())) {}

void Reducer::Prepare(bool unit_length, std::span<double> row) {
  const double length = unit_length ? std::sqrt(Dot(row, row.data()) + 1e-200) : 0;
  for (double& x : row) x = unit_length ? x / length : std::copysign(std::sqrt(std::abs(x)), x);
}

simd::View<const double> Reducer::Reduce(simd::View<const double> inputs,
                                         ScorerScratch& scratch) const {
  const size_t kept = components_.columns();
  const simd::View<double> prepared = scratch.prepared.Shape(inputs.rows, inputs.columns);
  for (size_t i = 0; i < inputs.rows; ++i) {
    std::ranges::copy(RowOf(inputs, i), prepared.Row(i));
    Prepare(unit_length_, RowOf(prepared, i));
    for (size_t j = 0; j < inputs.columns; ++j) prepared(i, j) -= centre_[j];
  }
  const simd::View<double> reduced = scratch.reduced.Shape(inputs.rows, kept + 1);
  const simd::View<double> norms = scratch.norms.Shape(inputs.rows, 2);
  Doubles::Multiply(prepared, components_, reduced.Columns(0, kept));
  Doubles::SquaredNorms(prepared, norms.Columns(0, 1));
  Doubles::SquaredNorms(reduced.Columns(0, kept), norms.Columns(1, 1));
  for (size_t i = 0; i < inputs.rows; ++i) {
    reduced(i, kept) = std::sqrt(std::max(0.0, norms(i, 0) - norms(i, 1)));
  }
  return reduced;
}

Embedder::Embedder(const v1::Support& stored) : metric_(ViewOf(stored.metric())) {
  if (stored.has_image_basis()) reducer_.emplace(stored.image_basis());
}

simd::View<const double> Embedder::Embed(simd::View<const double> inputs,
                                         ScorerScratch& scratch) const {
  if (reducer_) inputs = reducer_->Reduce(inputs, scratch);
  const simd::View<double> embedded = scratch.embedded.Padded(inputs.rows, metric_.columns());
  Doubles::Multiply(inputs, metric_, embedded);
  return embedded.Columns(0, metric_.columns());
}

simd::PointSet PointSetOf(simd::View<const double> points, double slack) {
  simd::Buffer<float> buffer;
  return simd::PointSet(Narrow(points, buffer), slack);
}

simd::View<const simd::Neighbour> Nearest(const simd::PointSet& points,
                                          simd::View<const double> queries, size_t count,
                                          ScorerScratch& scratch) {
  const simd::View<simd::Neighbour> nearest = scratch.nearest.Shape(queries.rows, count);
  points.Nearest(Narrow(queries, scratch.narrow), nearest);
  return nearest;
}

absl::StatusOr<std::unique_ptr<const Scorer>> MakeKnnScorer(const v1::Support& stored,
                                                            const Layout& layout) {
  Matrix inverse;
  if (stored.has_inducing_points()) {
    const Matrix z = ToMatrix(stored.inducing_points());
    FARPOINT_ASSIGN_OR_RETURN(inverse, InverseCholesky(Rbf(z, z, 1), stored.jitter()));
  }
  return std::unique_ptr<const Scorer>(std::make_unique<KnnScorer>(stored, layout, inverse));
}

}  // namespace farpoint
