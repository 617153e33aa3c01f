#include "model/flag/support.h"

#include <algorithm>
#include <cmath>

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

// A number moves a row along its own input; a category, from the column's average towards itself.
Matrix Directions(const v1::Model& model, const Encoder& encoder) {
  const Matrix metric = ToMatrix(model.ood_score().support().metric());
  Matrix directions = metric;
  for (int j = 0; j < model.schema().features_size(); ++j) {
    const Index first = encoder.first_input(j), count = encoder.first_input(j + 1) - first;
    if (count == 1) continue;
    const Matrix shares = ToMatrix(model.scaling().input_centre()).middleCols(first, count);
    directions.middleRows(first, count).rowwise() -=
        Product(ViewOf(shares), ViewOf(metric).Rows(first, count)).row(0);
  }
  for (Index i = 0; i < directions.rows(); ++i) directions.row(i).normalize();
  return directions;
}

}  // namespace

ImageReducer::ImageReducer(const v1::ImageBasis& basis)
    : centre_(basis.centre().values().begin(), basis.centre().values().end()),
      components_(ViewOf(basis.components())) {}

double ImageReducer::Root(double pixel) { return std::copysign(std::sqrt(std::abs(pixel)), pixel); }

simd::View<const double> ImageReducer::Reduce(simd::View<const double> pixels,
                                              SupportScratch& scratch) const {
  const size_t kept = components_.columns();
  const simd::View<double> roots = scratch.roots.Shape(pixels.rows, pixels.columns);
  for (size_t i = 0; i < roots.rows; ++i) {
    for (size_t j = 0; j < roots.columns; ++j) roots(i, j) = Root(pixels(i, j)) - centre_[j];
  }
  const simd::View<double> reduced = scratch.reduced.Shape(pixels.rows, kept + 1);
  const simd::View<double> norms = scratch.norms.Shape(pixels.rows, 2);
  Doubles::Multiply(roots, components_, reduced.Columns(0, kept));
  Doubles::SquaredNorms(roots, norms.Columns(0, 1));
  Doubles::SquaredNorms(reduced.Columns(0, kept), norms.Columns(1, 1));
  for (size_t i = 0; i < roots.rows; ++i) {
    reduced(i, kept) = std::sqrt(std::max(0.0, norms(i, 0) - norms(i, 1)));
  }
  return reduced;
}

PointSet::PointSet(simd::View<const double> points) {
  for (size_t first = 0; first < points.rows; first += kBlock) {
    blocks_.emplace_back(points.Rows(first, std::min(kBlock, points.rows - first)).Transposed());
  }
}

std::span<const simd::Smallest<float>> PointSet::Nearest(simd::View<const double> queries,
                                                         SupportScratch& scratch) const {
  const simd::View<const float> narrow = Narrow(queries, scratch.narrow);
  const simd::View<float> distances = scratch.distances.Shape(queries.rows, kBlock);
  scratch.nearest.assign(queries.rows, {});
  for (size_t b = 0; b < blocks_.size(); ++b) {
    Singles::SquaredDistances(narrow, blocks_[b], distances);
    for (size_t i = 0; i < queries.rows; ++i) {
      Singles::Select({distances.Row(i), blocks_[b].columns()}, b * kBlock, scratch.nearest[i]);
    }
  }
  return scratch.nearest;
}

Support::Support(const v1::Support& stored)
    : stored_(&stored),
      reducer_(stored.image_basis()),
      points_(ViewOf(stored.points())),
      metric_(ViewOf(stored.metric())) {}

absl::StatusOr<Support> Support::Create(const v1::Model& model, const Encoder& encoder) {
  const v1::Support& stored = model.ood_score().support();
  Support support(stored);
  const Matrix z = ToMatrix(stored.inducing_points());
  FARPOINT_ASSIGN_OR_RETURN(const Matrix inverse, InverseCholesky(Rbf(z, z, 1), stored.jitter()));
  support.inducing_.Pack(Transposed(z));
  support.whitening_.Pack(Transposed(inverse));
  if (!stored.has_image_basis()) {
    const Matrix directions = Directions(model, encoder);
    Matrix coordinates = Product(ViewOf(directions), ViewOf(stored.points()).Transposed());
    support.directions_.Pack(Transposed(directions));
    support.coordinates_.assign(coordinates.data(), coordinates.data() + coordinates.size());
  }
  return support;
}

simd::View<const double> Support::Embed(simd::View<const double> inputs,
                                        SupportScratch& scratch) const {
  if (stored_->has_image_basis()) inputs = reducer_.Reduce(inputs, scratch);
  const simd::View<double> embedded = scratch.embedded.Padded(inputs.rows, metric_.columns());
  Doubles::Multiply(inputs, metric_, embedded);
  return embedded.Columns(0, metric_.columns());
}

// The layer stays in float64: near the data h is about 1e-7, which float32 would lose.
void Support::Score(simd::View<const double> inputs, std::span<double> scores,
                    SupportScratch& scratch) const {
  constexpr double kLeastVariance = 1e-12;
  const simd::View<const double> embedded = Embed(inputs, scratch);
  const simd::View<double> kernel = scratch.kernel.Padded(inputs.rows, whitening_.rows());
  const simd::View<double> whitened = scratch.whitened.Padded(inputs.rows, whitening_.rows());
  const simd::View<double> explained = scratch.norms.Shape(inputs.rows, 1);
  Doubles::SquaredDistances(embedded, inducing_, kernel);
  Doubles::Exp(Values(kernel), -0.5, 1);
  Doubles::Multiply(kernel, whitening_, whitened);
  Doubles::SquaredNorms(whitened, explained);

  const auto nearest = points_.Nearest(embedded, scratch);
  for (size_t i = 0; i < inputs.rows; ++i) {
    double product = 1, offsets = 0;
    for (int k = 0; k < stored_->neighbours(); ++k) {
      product *= nearest[i].values[k] + stored_->floor();
      offsets += stored_->offsets(static_cast<int>(nearest[i].indices[k]));
    }
    scores[i] = (std::log(product) - offsets) / stored_->neighbours() +
                stored_->layer_weight() * std::log(std::max(1 - explained(i, 0), kLeastVariance));
  }
}

// Freeing a direction takes its share out of the squared distance to each point.
void Support::Blame(std::span<const double> row, std::span<const double> inputs,
                    const Encoder& encoder, std::span<double> remaining,
                    SupportScratch& scratch) const {
  const size_t count = stored_->points().rows();
  const simd::View<const double> embedded = Embed({inputs.data(), 1, inputs.size()}, scratch);
  const simd::View<double> own = scratch.reduced.Padded(1, inputs.size());
  Doubles::Multiply(embedded, directions_, own);
  const simd::View<const float> narrow = Narrow(embedded, scratch.narrow);
  const simd::View<float> distances = scratch.distances.Shape(1, count);
  for (size_t b = 0; b < points_.blocks().size(); ++b) {
    const simd::Packed<float>& block = points_.blocks()[b];
    Singles::SquaredDistances(narrow, block,
                              distances.Columns(b * PointSet::kBlock, block.columns()));
  }

  const std::span<float> freed = Values(scratch.along.Shape(1, count));
  for (size_t j = 0; j < row.size(); ++j) {
    size_t input = encoder.first_input(j);
    const size_t choices = encoder.first_input(j + 1) - input;
    if (row[j] >= 1 && row[j] < choices) input += static_cast<size_t>(row[j]);  // Its category.
    const auto from = static_cast<float>(own(0, input));
    const float* to = &coordinates_[input * count];
    for (size_t i = 0; i < count; ++i) {
      freed[i] = distances.data[i] - (from - to[i]) * (from - to[i]);
    }
    simd::Smallest<float> nearest;
    Singles::Select(freed, 0, nearest);
    remaining[j] = 0;
    for (int k = 0; k < stored_->neighbours(); ++k) {
      remaining[j] += std::log(std::max(nearest.values[k], 0.0F) + stored_->floor());
    }
  }
}

}  // namespace farpoint
