#include "model/flag/faults.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/flag/knn.h"
#include "model/flag/options.h"
#include "model/gp/cholesky.h"
#include "model/gp/geometry.h"
#include "model/gp/tensors.h"

namespace farpoint {
namespace {

Matrix Embedded(const v1::Support& support, const Matrix& x) {
  ScorerScratch scratch;
  const simd::View<const double> embedded = Embedder(support).Embed(ViewOf(x), scratch);
  Matrix copy(embedded.rows, embedded.columns);
  for (size_t i = 0; i < embedded.rows; ++i) {
    std::ranges::copy(RowOf(embedded, i), Into(copy).Row(i));
  }
  return copy;
}

// Likeness to a fault blames no input.
class FaultScorer : public Scorer {
 public:
  explicit FaultScorer(const v1::Support& support) : embedder_(support) {}
  void Blame(const ScorerRows&, std::span<Attribution>, ScorerScratch&) const override {}

 protected:
  Embedder embedder_;
};

// The log of a ratio of two nearest-neighbour densities, up to its scale.
class NearFaults : public FaultScorer {
 public:
  NearFaults(const v1::Faults& stored, const v1::Support& support)
      : FaultScorer(support),
        floor_(support.floor()),
        ordinary_{PointSetOf(ViewOf(support.points())), support.neighbours()},
        faults_{PointSetOf(ViewOf(stored.points())), std::min(stored.points().rows(), 3)} {}

  void Score(const ScorerRows& rows, std::span<double> scores,
             ScorerScratch& scratch) const override {
    const simd::View<const double> embedded = embedder_.Embed(rows.inputs, scratch);
    std::ranges::fill(scores, 0);
    const auto add = [&](const Side& side, double sign) {
      const auto nearest = Nearest(side.points, embedded, side.neighbours, scratch);
      for (size_t i = 0; i < scores.size(); ++i) {
        double product = 1;
        for (const auto& point : RowOf(nearest, i)) product *= point.squared_distance + floor_;
        scores[i] += sign * std::log(product) / side.neighbours;
      }
    };
    add(ordinary_, 1);
    add(faults_, -1);
  }

 private:
  struct Side {
    simd::PointSet points;
    int neighbours;
  };

  double floor_;
  Side ordinary_, faults_;
};

class FaultDirection : public FaultScorer {
 public:
  FaultDirection(const v1::Faults& stored, const v1::Support& support)
      : FaultScorer(support), direction_(RowOf(ViewOf(stored.direction()), 0)) {}

  void Score(const ScorerRows& rows, std::span<double> scores,
             ScorerScratch& scratch) const override {
    const simd::View<const double> embedded = embedder_.Embed(rows.inputs, scratch);
    for (size_t i = 0; i < scores.size(); ++i) {
      scores[i] = std::inner_product(direction_.begin(), direction_.end(), embedded.Row(i), 0.0);
    }
  }

 private:
  std::span<const double> direction_;
};

}  // namespace

v1::Faults FitNearFaults(const v1::Support& support, const Matrix& faults) {
  v1::Faults stored;
  Store(Embedded(support, DistinctRows(faults, faults.rows())), stored.mutable_points());
  return stored;
}

// w = (Σ + λ I)⁻¹ (mean of the faults - mean of the points), scaled so that the points' scores have
// a variance of at most 1.
absl::StatusOr<v1::Faults> FitFaultDirection(const v1::Support& support, const Matrix& faults) {
  const Matrix points = ToMatrix(support.points());
  Matrix covariance = Gram(Centred(points)) / points.rows();
  covariance.diagonal().array() +=
      kFlagOptions.fault_softness * covariance.diagonal().mean() + kFlagOptions.exactness;
  FARPOINT_ASSIGN_OR_RETURN(const Matrix inverse, InverseCholesky(covariance, kFlagOptions.jitter));
  const Matrix step = Embedded(support, faults).colwise().mean() - points.colwise().mean();
  const Matrix whitened = Product(ViewOf(step), Transposed(inverse)).normalized();
  v1::Faults stored;
  Store(Product(whitened, inverse), stored.mutable_direction());
  return stored;
}

std::unique_ptr<const Scorer> MakeFaults(const v1::Faults& stored, const v1::Support& support) {
  if (stored.has_direction()) return std::make_unique<FaultDirection>(stored, support);
  return std::make_unique<NearFaults>(stored, support);
}

}  // namespace farpoint
