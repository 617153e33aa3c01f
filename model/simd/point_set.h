// Nearest neighbours, for the flag, the memory and the similar rows.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "model/simd/view.h"

namespace farpoint::simd {

// Read as one 64-bit number, it ranks by distance and then by index.
struct Neighbour {
  uint32_t index = 0;
  float squared_distance = std::numeric_limits<float>::infinity();

  bool found() const { return squared_distance < std::numeric_limits<float>::infinity(); }
  bool operator==(const Neighbour&) const = default;
};

// Points whose `sets` entry equals `own` are passed over, as a row's own must be when it is left
// out. With no sets, none is.
struct Exclusion {
  std::span<const size_t> sets;
  size_t own = 0;
};

// The points lie in the order of a k-d tree, 32 to a leaf. A node holds the bounding boxes of 32
// children, so either is measured in one pass of SIMD. Rounding is monotonic, and a box's distance
// is summed as a point's is, so without slack, pruning never changes a result. Immutable and
// thread-safe.
class PointSet {
 public:
  static constexpr size_t kFan = 32;

  struct Tree {
    std::vector<uint32_t> axes;     // The dimensions in the order stored, the widest first.
    std::vector<uint32_t> indices;  // Of the points, in the tree's order.
    // Each row is a leaf: dimensions x 32 coordinates, padded with infinity.
    View<float> leaves;
    // By level, from the leaves' parents to the root. Each row is a node: dimensions x (32 least,
    // 32 greatest). The children of node j are rows 32 j and on of the level below.
    std::vector<View<float>> boxes;
    float shrink = 1;  // 1 / (1 + slack)
  };

  // With `slack`, a box is passed over unless it is 1 + slack times nearer, in squared distance,
  // than the furthest neighbour so far (Arya et al., 1998). The k-th one found is then at most that
  // many times further than the true k-th. A query's result never depends on the other queries.
  explicit PointSet(View<const float> points, double slack = 0);

  // Fills each row of `nearest` for that row of `queries`: nearest first, and among equals the
  // earliest. Places that no point at a finite distance takes are left not found().
  void Nearest(View<const float> queries, View<Neighbour> nearest, Exclusion exclusion = {}) const;

  // One query's squared distance to every point.
  void Distances(std::span<const float> query, std::span<float> distances) const;

  // A point less the query. Just after a search, this is quicker than the caller's own copy.
  void Offset(size_t index, std::span<const float> query, double* offset) const;

  size_t size() const { return tree_.indices.size(); }
  // In many dimensions a search visits most leaves, and a scan that queries share is quicker.
  bool prunes() const { return prunes_; }

 private:
  View<float> AddLevel(size_t children, size_t values_per_child);

  Tree tree_;
  std::vector<Buffer<float>> levels_;
  std::vector<uint32_t> places_;  // The inverse of tree_.indices.
  bool prunes_ = true;
};

}  // namespace farpoint::simd
