// Picks the points of a pool that bring the others nearest to a labelled one: greedy facility
// location (Wei, Iyer and Bilmes, 2015), on relative distances.
#pragma once

#include <vector>

#include "data/table/subset.h"
#include "model/gp/matrix.h"

namespace farpoint {

struct CoverProblem {
  // The points that have labels, and the pool. The last column of each is 0, for Cover's own use.
  Matrix known, pool;
  // For each of the pool's points: what it stands for, and whether the model flags it.
  std::vector<double> weights;
  std::vector<bool> flagged;
};

// With d_i the distance from point i to its nearest labelled one, a pick s gains
//
//   Σ_i weight_i max(0, 1 - (|i - s| + ε) / (d_i + ε)).
//
// No term exceeds its weight, so distance alone earns nothing: a cluster gains by its number,
// however far away it is, and a lone point gains next to nothing. Returns up to `count` different
// points, in the order of picking.
Indices Cover(CoverProblem problem, size_t count);

}  // namespace farpoint
