#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/gp/matrix.h"

namespace farpoint {

// Exact nearest neighbours, by a k-d tree (Friedman, Bentley and Finkel, 1977) whose leaves are
// searched in SIMD. Learned weights leave few directions that matter, so most leaves are pruned.
class KdTree {
 public:
  struct Neighbour {
    float squared_distance;
    uint32_t index;
    friend auto operator<=>(const Neighbour&, const Neighbour&) = default;
  };

  // Points whose `sets` entry equals `own` are passed over, as a row's own must be when it is left
  // out. With no sets, none is.
  struct Exclusion {
    std::span<const size_t> sets;
    size_t own = 0;
  };

  struct Scratch {
    std::vector<Neighbour> nearest;
    std::vector<float> offsets;
  };

  explicit KdTree(const MatrixOf<float>& points);

  // Up to `count` points, nearest first and among equals the earliest. They live in `scratch`.
  std::span<const Neighbour> Nearest(std::span<const float> query, size_t count,
                                     const Exclusion& exclusion, Scratch& scratch) const;

 private:
  static constexpr size_t kLeafSize = 64;

  // A leaf holds indices_[begin, end). Any other node has its lower child next after it, with
  // points at or below `split` on its axis, and the rest at `upper`.
  struct Node {
    uint32_t begin, end, upper = 0, axis = 0;
    float split = 0;
    simd::Packed<float> leaf;
  };
  struct Search;

  void Build(const MatrixOf<float>& points, uint32_t begin, uint32_t end);
  void Visit(size_t at, float bound, Search& search) const;

  std::vector<uint32_t> indices_;
  std::vector<Node> nodes_;
};

}  // namespace farpoint
