#include "train/learn/cover.h"

#include <algorithm>
#include <cmath>

namespace farpoint {
namespace {

// Distances from any point to all of a set's, in float64, since a cluster may be very far away.
class DistanceTable {
 public:
  explicit DistanceTable(const Matrix& points)
      : packed_(Transposed(points)), distances_(points.rows()) {}

  // They are overwritten by the next call.
  Eigen::ArrayXd& From(const Matrix& points, Index i) {
    simd::Kernels<double>::SquaredDistances(ViewOf(points).Rows(i, 1), packed_,
                                            {distances_.data(), 1, packed_.columns()});
    return distances_ = distances_.sqrt();
  }

 private:
  simd::Packed<double> packed_;
  Eigen::ArrayXd distances_;
};

// The k-th smallest, from 0, or else the largest.
double Ranked(Eigen::ArrayXd& values, Index k) {
  k = std::min(k, values.size() - 1);
  std::nth_element(values.begin(), values.begin() + k, values.end());
  return values[k];
}

// The usual distance between neighbours.
double Spacing(const Matrix& points, DistanceTable& table) {
  Eigen::ArrayXd gaps(std::min<Index>(points.rows(), 128));
  for (Index i = 0; i < gaps.size(); ++i) {
    gaps[i] = Ranked(table.From(points, i * points.rows() / gaps.size()), 1);
  }
  return std::max(Ranked(gaps, gaps.size() / 2), 0.01);
}

}  // namespace

Indices Cover(CoverProblem problem, size_t count) {
  constexpr Index kCompany = 5;
  constexpr double kOwnShare = 0.01;  // Of a point's weight, for its own label. It breaks ties.
  Matrix& pool = problem.pool;
  const Index size = pool.rows();
  DistanceTable known(problem.known);
  const double spacing = Spacing(problem.known, known), softness = spacing / 2;
  // A flagged point lies apart even where its inputs do not show it, as with a new category.
  for (Index i = 0; i < size; ++i) pool(i, pool.cols() - 1) = problem.flagged[i] ? 2 * spacing : 0;
  DistanceTable others(pool);

  Eigen::ArrayXd reach(size), weights = Eigen::ArrayXd::Map(problem.weights.data(), size);
  Eigen::ArrayXd gains = Eigen::ArrayXd::Zero(size);
  // Adds what each pick would gain from point i, times `sign`.
  const auto credit = [&](Index i, const Eigen::ArrayXd& distances, double sign) {
    const double own = gains[i];
    gains += sign * weights[i] * (1 - (distances + softness) / (reach[i] + softness)).max(0);
    gains[i] = own;
  };
  for (Index i = 0; i < size; ++i) {
    reach[i] = known.From(pool, i).minCoeff();
    const Eigen::ArrayXd& distances = others.From(pool, i);
    // Wild points are all a little nearer to each other than to the data, so a flagged point counts
    // only as far as it has close company.
    if (Eigen::ArrayXd sorted = distances; problem.flagged[i]) {
      weights[i] *= std::pow(std::max(0.05, 1 - Ranked(sorted, kCompany) / reach[i]), 2);
    }
    credit(i, distances, 1);
    gains[i] += kOwnShare * weights[i];
  }

  Indices picks;
  while (picks.size() < count) {
    const Index pick = std::ranges::max_element(gains) - gains.begin();
    if (std::isinf(gains[pick])) break;
    picks.push_back(pick);
    const Eigen::ArrayXd from_pick = others.From(pool, pick);
    gains = (from_pick == 0).select(-HUGE_VAL, gains);
    for (Index i = 0; i < size; ++i) {
      if (!(from_pick[i] < reach[i])) continue;
      const Eigen::ArrayXd& distances = others.From(pool, i);
      credit(i, distances, -1);
      reach[i] = from_pick[i];
      credit(i, distances, 1);
    }
  }
  return picks;
}

}  // namespace farpoint
