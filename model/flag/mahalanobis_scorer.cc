#include "model/flag/mahalanobis_scorer.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "model/flag/options.h"
#include "model/gp/cholesky.h"
#include "model/gp/geometry.h"
#include "model/gp/tensors.h"

namespace farpoint {
namespace {

using Doubles = simd::Kernels<double>;

constexpr double kLeastSquare = 1e-9;  // So that a row at the very centre has a log.

// Takes from `vector` its part along the unit vector `along`.
void Reject(std::span<const double> along, std::span<double> vector) {
  const double part = std::inner_product(along.begin(), along.end(), vector.begin(), 0.0);
  for (size_t k = 0; k < vector.size(); ++k) vector[k] -= part * along[k];
}

// With whitening W, the precision is P = W Wᵀ. Number k lies u_k / P_kk from its mean given the
// others, where u = y Wᵀ, and moving it there takes u_k² / P_kk from |y|².
class MahalanobisScorer : public Scorer {
 public:
  MahalanobisScorer(const v1::Relations& stored, const Layout& layout)
      : stored_(stored),
        layout_(layout),
        whitening_(ViewOf(stored.whitening())),
        transposed_(ViewOf(stored.whitening()).Transposed()),
        precisions_(ToMatrix(stored.whitening()).rowwise().squaredNorm().array() + kLeastSquare) {
    const Matrix centres = ToMatrix(stored.centre());
    others_ = Product(Matrix(centres.rowwise() - centres.row(0)), ToMatrix(stored.whitening()));
    if (others_.rows() > 1) packed_others_.Pack(Transposed(others_));
  }

  void Score(const ScorerRows& rows, std::span<double> scores,
             ScorerScratch& scratch) const override {
    const simd::View<const double> y = Whiten(rows, scratch);
    if (stored_.one_column()) {
      const simd::View<const double> u = Pulls(y, scratch);
      for (size_t i = 0; i < y.rows; ++i) {
        scores[i] = 0;
        for (Index k = 0; k < precisions_.size(); ++k) {
          scores[i] = std::max(scores[i], u(i, k) * u(i, k) / precisions_[k]);
        }
      }
    } else {
      Doubles::SquaredNorms(y, {scores.data(), y.rows, 1});
    }
    for (double& score : scores) score = std::log(score + kLeastSquare);
  }

  void Blame(const ScorerRows& row, std::span<Attribution> attributions,
             ScorerScratch& scratch) const override {
    // A straight line that knows no categories beats the neighbours only if it leaves less than
    // this share of the variance, which is known only for a row without gaps.
    constexpr double kTight = 0.01;
    const bool gaps = std::ranges::any_of(
        layout_.numbers, [&](int j) { return layout_.encoder.IsGap(j, row.values(0, j)); });
    const simd::View<const double> y = Whiten(row, scratch), u = Pulls(y, scratch);
    const double square = std::inner_product(y.data, y.data + y.columns, y.data, kLeastSquare);
    for (Index k = 0; k < precisions_.size(); ++k) {
      const int feature = layout_.numbers[k];
      const double step = u(0, k) / precisions_[k];
      attributions[feature] = {std::log(square / std::max(square - step * u(0, k), kLeastSquare)),
                               row.inputs(0, layout_.encoder.first_input(feature)) - step,
                               gaps ? kTight : kTight * precisions_[k]};
    }
  }

 private:
  simd::View<const double> Whiten(const ScorerRows& rows, ScorerScratch& scratch) const {
    const size_t count = rows.inputs.rows, numbers = layout_.numbers.size();
    const simd::View<double> x = scratch.prepared.Shape(count, numbers);
    for (size_t k = 0; k < numbers; ++k) {
      const size_t input = layout_.encoder.first_input(layout_.numbers[k]);
      const double centre = stored_.centre().values(static_cast<int>(k));
      for (size_t i = 0; i < count; ++i) x(i, k) = rows.inputs(i, input) - centre;
    }
    const simd::View<double> y = scratch.whitened.Padded(count, numbers);
    Doubles::Multiply(x, whitening_, y);
    if (others_.rows() > 1) MoveToNearestCentre(y.Columns(0, numbers), scratch);
    for (size_t i = 0; i < count; ++i) FreeGaps(rows.values.Row(i), {y.Row(i), numbers}, scratch);
    return y.Columns(0, numbers);
  }

  void MoveToNearestCentre(simd::View<double> y, ScorerScratch& scratch) const {
    const simd::View<double> distances = scratch.kernel.Shape(y.rows, others_.rows());
    Doubles::SquaredDistances(y, packed_others_, distances);
    for (size_t i = 0; i < y.rows; ++i) {
      const std::span<const double> row = RowOf(distances, i);
      const Index nearest = std::ranges::min_element(row) - row.begin();
      for (Index k = 0; k < others_.cols(); ++k) y(i, k) -= others_(nearest, k);
    }
  }

  // An imputed value is not exact enough for a relation that always held. So y loses its parts
  // along the missing numbers' rows of W, which leaves the distance of the numbers that are there.
  void FreeGaps(const double* row, std::span<double> y, ScorerScratch& scratch) const {
    const simd::View<double> basis = scratch.basis.Shape(kMostFreedGaps, y.size());
    for (size_t k = 0, gaps = 0; k < y.size() && gaps < kMostFreedGaps; ++k) {
      if (!layout_.encoder.IsGap(layout_.numbers[k], row[layout_.numbers[k]])) continue;
      const std::span<double> along = RowOf(basis, gaps);
      std::ranges::copy(RowOf(ViewOf(stored_.whitening()), k), along.begin());
      for (size_t earlier = 0; earlier < gaps; ++earlier) Reject(RowOf(basis, earlier), along);
      const double square = std::inner_product(along.begin(), along.end(), along.begin(), 1e-100);
      for (double& value : along) value /= std::sqrt(square);
      Reject(along, y);
      ++gaps;
    }
  }

  simd::View<const double> Pulls(simd::View<const double> y, ScorerScratch& scratch) const {
    const simd::View<double> u = scratch.embedded.Padded(y.rows, y.columns);
    Doubles::Multiply(y, transposed_, u);
    return u;
  }

  const v1::Relations& stored_;
  const Layout& layout_;
  simd::Packed<double> whitening_, transposed_;
  Eigen::ArrayXd precisions_;  // P_kk.
  Matrix others_;              // Each centre's y under the first.
  simd::Packed<double> packed_others_;
};

}  // namespace

// With the covariance S, P = (S + S² + exactness I)⁻¹. The square discounts the few broad
// directions, along which a process wanders in its ordinary course.
absl::StatusOr<v1::Relations> FitRelations(const ScorerRows& rows, const ScorerRows& novel,
                                           const Layout& layout) {
  Matrix x(rows.inputs.rows, layout.numbers.size());
  std::vector<Index> complete;
  for (Index i = 0; i < x.rows(); ++i) {
    bool gap = false;
    for (Index k = 0; k < x.cols(); ++k) {
      const int feature = layout.numbers[k];
      x(i, k) = rows.inputs(i, layout.encoder.first_input(feature));
      gap = gap || layout.encoder.IsGap(feature, rows.values(i, feature));
    }
    if (!gap) complete.push_back(i);
  }
  // Imputed rows would loosen the exact relations, and are left out if they are few.
  if (std::ssize(complete) >= 0.9 * x.rows()) x = x(complete, Eigen::all).eval();

  const Matrix covariance = Gram(Centred(x)) / x.rows();
  Matrix spread = covariance + Gram(covariance);
  spread.diagonal().array() += kFlagOptions.exactness;
  for (Index k = 0; k < x.cols(); ++k)
    spread(k, k) += layout.SlackOf(layout.encoder.first_input(layout.numbers[k]));
  FARPOINT_ASSIGN_OR_RETURN(const Matrix inverse, InverseCholesky(spread, 0));
  v1::Relations relations;
  Matrix centres(1 + novel.inputs.rows, x.cols());
  centres.row(0) = x.colwise().mean();
  for (Index i = 1; i < centres.rows(); ++i) {
    for (Index k = 0; k < x.cols(); ++k) {
      centres(i, k) = novel.inputs(i - 1, layout.encoder.first_input(layout.numbers[k]));
    }
  }
  Store(centres, relations.mutable_centre());
  Store(inverse.transpose(), relations.mutable_whitening());
  return relations;
}

std::unique_ptr<const Scorer> MakeMahalanobisScorer(const v1::Relations& stored,
                                                    const Layout& layout) {
  return std::make_unique<MahalanobisScorer>(stored, layout);
}

}  // namespace farpoint
