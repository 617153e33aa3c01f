#include "model/memory/kd_tree.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace farpoint {

struct KdTree::Search {
  void Offer(Neighbour found) {
    if (!exclusion.sets.empty() && exclusion.sets[found.index] == exclusion.own) return;
    if (nearest.size() == count && nearest.back() < found) return;
    nearest.insert(std::upper_bound(nearest.begin(), nearest.end(), found), found);
    if (nearest.size() > count) nearest.pop_back();
    if (nearest.size() == count) reach = nearest.back().squared_distance;
  }

  std::span<const float> query;
  size_t count;
  const Exclusion& exclusion;
  std::vector<Neighbour>& nearest;
  std::vector<float>& offsets;  // On each axis, how far the query is from the node's cell.
  float reach = std::numeric_limits<float>::infinity();  // A further point is of no use.
};

KdTree::KdTree(const MatrixOf<float>& points) : indices_(points.rows()) {
  std::iota(indices_.begin(), indices_.end(), 0);
  Build(points, 0, static_cast<uint32_t>(indices_.size()));
}

// Splits near the median of the axis along which a sample of the points varies most, so that all
// leaves but the last are full.
void KdTree::Build(const MatrixOf<float>& points, uint32_t begin, uint32_t end) {
  const size_t at = nodes_.size(), count = end - begin;
  nodes_.push_back({begin, end});
  MatrixOf<float> sample(std::min(count, kLeafSize), points.cols());
  for (Index i = 0; i < sample.rows(); ++i) {
    sample.row(i) = points.row(indices_[begin + i * count / sample.rows()]);
  }
  if (count <= kLeafSize) return nodes_[at].leaf.Pack(Transposed(sample));

  const Eigen::RowVectorXf centre = sample.colwise().mean();
  const Eigen::RowVectorXf spreads = (sample.rowwise() - centre).colwise().squaredNorm();
  const auto axis = static_cast<uint32_t>(std::ranges::max_element(spreads) - spreads.begin());
  const auto middle =
      static_cast<uint32_t>(begin + (count + kLeafSize - 1) / kLeafSize / 2 * kLeafSize);
  std::nth_element(indices_.begin() + begin, indices_.begin() + middle, indices_.begin() + end,
                   [&](uint32_t a, uint32_t b) { return points(a, axis) < points(b, axis); });
  nodes_[at].axis = axis;
  nodes_[at].split = points(indices_[middle], axis);
  Build(points, begin, middle);
  nodes_[at].upper = static_cast<uint32_t>(nodes_.size());
  Build(points, middle, end);
}

// `bound` is the squared distance to the node's cell, kept up to date axis by axis (Arya and Mount,
// 1993).
void KdTree::Visit(size_t at, float bound, Search& search) const {
  constexpr float kRoundingRoom = 1.001F;
  if (bound > kRoundingRoom * search.reach) return;
  const Node& node = nodes_[at];
  if (node.upper == 0) {
    std::array<float, kLeafSize> distances;
    simd::Kernels<float>::SquaredDistances({search.query.data(), 1, search.query.size()}, node.leaf,
                                           {distances.data(), 1, kLeafSize});
    for (uint32_t i = node.begin; i < node.end; ++i) {
      const float distance = distances[i - node.begin];
      if (distance <= search.reach) search.Offer({distance, indices_[i]});
    }
    return;
  }
  const float gap = search.query[node.axis] - node.split, before = search.offsets[node.axis];
  Visit(gap < 0 ? at + 1 : node.upper, bound, search);
  search.offsets[node.axis] = gap;
  Visit(gap < 0 ? node.upper : at + 1, bound + (gap * gap - before * before), search);
  search.offsets[node.axis] = before;
}

std::span<const KdTree::Neighbour> KdTree::Nearest(std::span<const float> query, size_t count,
                                                   const Exclusion& exclusion,
                                                   Scratch& scratch) const {
  scratch.nearest.clear();
  scratch.offsets.assign(query.size(), 0);
  Search search{query, count, exclusion, scratch.nearest, scratch.offsets};
  Visit(0, 0, search);
  return scratch.nearest;
}

}  // namespace farpoint
