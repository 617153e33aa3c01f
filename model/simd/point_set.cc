#include "model/simd/point_set.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

// Highway compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/simd/point_set.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace farpoint::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr size_t kFan = PointSet::kFan, kWidth = hn::MaxLanes(kFloats), kVectors = kFan / kWidth;
using Floats = hn::Vec<hn::ScalableTag<float>>;

// Highway's Iota would count these out anew each time.
constexpr auto kChildren = [] {
  std::array<float, kFan> children{};
  std::iota(children.begin(), children.end(), 0);
  return children;
}();

// One bit for each of 32 values that is at most `limit`.
HWY_INLINE uint32_t AtMost(const Floats* values, float limit) {
  uint32_t all = 0;
#pragma GCC unroll 32
  for (size_t v = 0; v < kVectors; ++v) {
    std::array<uint8_t, 8> bytes;
    hn::StoreMaskBits(kFloats, hn::Le(values[v], hn::Set(kFloats, limit)), bytes.data());
    // Reading more bytes than were stored would stall the processor.
    all |= (kWidth > 8 ? bytes[0] | bytes[1] << 8 : bytes[0]) * (1U << (v * kWidth));
  }
  return all;
}

// One bit for each of 32 distances that fewer than `count` of the others are below.
HWY_INLINE uint32_t AmongLeast(const float* distances, size_t count) {
  Floats ranks[kVectors];
#pragma GCC unroll 32
  for (Floats& rank : ranks) rank = hn::Zero(kFloats);
  for (size_t other = 0; other < kFan; ++other) {
#pragma GCC unroll 32
    for (size_t v = 0; v < kVectors; ++v) {
      const auto below =
          hn::Lt(hn::Set(kFloats, distances[other]), hn::LoadU(kFloats, distances + v * kWidth));
      ranks[v] = hn::Add(ranks[v], hn::IfThenElseZero(below, hn::Set(kFloats, 1)));
    }
  }
  return AtMost(ranks, static_cast<float>(count - 1));
}

// Without a branch, since where a point belongs cannot be foreseen.
HWY_INLINE void Insert(Neighbour point, std::span<Neighbour> nearest) {
  static_assert(std::endian::native == std::endian::little);
  auto carried = std::bit_cast<uint64_t>(point);
  for (Neighbour& place : nearest) {
    uint64_t held = 0;  // With bit_cast, GCC takes each half through the stack.
    std::memcpy(&held, &place, sizeof(held));
    const uint64_t lesser = held < carried ? held : carried;
    carried ^= held ^ lesser;
    std::memcpy(static_cast<void*>(&place), &lesser, sizeof(lesser));
  }
}

struct Search {
  // A further point is of no use to the query. It is finite, so that padding is always further.
  HWY_INLINE float Reach(size_t query) const {
    return std::min(nearest.Row(query)[nearest.columns - 1].squared_distance,
                    std::numeric_limits<float>::max());
  }

  // Loading a leaf is what costs, so a lone query gives up once every point is beyond `reach`.
  template <size_t kQueries>
  HWY_INLINE void MeasureLeaf(size_t first, size_t leaf, float reach, Floats* sums) const {
#pragma GCC unroll 32
    for (size_t i = 0; i < kQueries * kVectors; ++i) sums[i] = hn::Zero(kFloats);
    const float* points = tree.leaves.Row(leaf);
    for (size_t k = 0; k < tree.axes.size(); ++k, points += kFan) {
      if (kQueries == 1 && k % 32 == 31 && AtMost(sums, reach) == 0) return;
#pragma GCC unroll 32
      for (size_t i = 0; i < kQueries * kVectors; ++i) {
        const Floats gap =
            hn::Sub(hn::Set(kFloats, queries.Row(first + i / kVectors)[tree.axes[k]]),
                    hn::Load(kFloats, points + i % kVectors * kWidth));
        sums[i] = hn::MulAdd(gap, gap, sums[i]);
      }
    }
  }

  HWY_NOINLINE void Offer(size_t query, size_t leaf, const float* distances, uint32_t lanes) const {
    if (lanes == ~0U && exclusion.sets.empty()) lanes = AmongLeast(distances, nearest.columns);
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      const uint32_t index = tree.indices[leaf * kFan + lane];
      if (!exclusion.sets.empty() && exclusion.sets[index] == exclusion.own) continue;
      Insert({index, distances[lane]}, RowOf(nearest, query));
    }
  }

  template <size_t kQueries>
  HWY_INLINE void SearchLeaf(size_t first, size_t leaf) const {
    Floats sums[kQueries * kVectors];
    __builtin_prefetch(&tree.indices[leaf * kFan]);
    MeasureLeaf<kQueries>(first, leaf, Reach(first), sums);
#pragma GCC unroll 32
    for (size_t q = 0; q < kQueries; ++q) {
      const uint32_t lanes = AtMost(sums + q * kVectors, Reach(first + q));
      if (lanes == 0) continue;
      std::array<float, kFan> distances;
#pragma GCC unroll 32
      for (size_t v = 0; v < kVectors; ++v) {
        hn::StoreU(sums[q * kVectors + v], kFloats, &distances[v * kWidth]);
      }
      Offer(first + q, leaf, distances.data(), lanes);
    }
  }

  // Takes a node's children from the nearest on, and returns how many leaves that came to.
  size_t Visit(size_t query, size_t level, size_t node) const {
    Floats bounds[kVectors];
#pragma GCC unroll 32
    for (Floats& bound : bounds) bound = hn::Zero(kFloats);
    const float* box = tree.boxes[level].Row(node);
    for (size_t k = 0; k < tree.axes.size(); ++k, box += 2 * kFan) {
      const Floats x = hn::Set(kFloats, queries.Row(query)[tree.axes[k]]);
#pragma GCC unroll 32
      for (size_t v = 0; v < kVectors; ++v) {
        const Floats gap = hn::Sub(x, hn::Min(hn::Max(x, hn::Load(kFloats, box + v * kWidth)),
                                              hn::Load(kFloats, box + kFan + v * kWidth)));
        bounds[v] = hn::MulAdd(gap, gap, bounds[v]);
      }
    }
    for (size_t leaves = 0;;) {
      Floats least = bounds[0];
#pragma GCC unroll 32
      for (size_t v = 1; v < kVectors; ++v) least = hn::Min(least, bounds[v]);
      const float bound = hn::GetLane(hn::MinOfLanes(kFloats, least));
      // `bound` alone will not do: some targets give the largest float as the least of infinities.
      const uint32_t closest = AtMost(bounds, std::min(bound, tree.shrink * Reach(query)));
      if (closest == 0) return leaves;
      const int child = std::countr_zero(closest);
#pragma GCC unroll 32
      for (size_t v = 0; v < kVectors; ++v) {
        const auto taken = hn::Eq(hn::LoadU(kFloats, &kChildren[v * kWidth]),
                                  hn::Set(kFloats, static_cast<float>(child)));
        bounds[v] = hn::IfThenElse(taken, hn::Set(kFloats, HUGE_VALF), bounds[v]);
      }
      if (level == 0) SearchLeaf<1>(query, node * kFan + child);
      leaves += level == 0 ? 1 : Visit(query, level - 1, node * kFan + child);
    }
  }

  const PointSet::Tree& tree;
  View<const float> queries;
  View<Neighbour> nearest;
  Exclusion exclusion;
};

size_t SearchPruned(const PointSet::Tree& tree, View<const float> queries, View<Neighbour> nearest,
                    Exclusion exclusion) {
  const Search search{tree, queries, nearest, exclusion};
  size_t leaves = 0;
  for (size_t i = 0; i < queries.rows; ++i) leaves += search.Visit(i, tree.boxes.size() - 1, 0);
  return leaves;
}

void SearchAll(const PointSet::Tree& tree, View<const float> queries, View<Neighbour> nearest,
               Exclusion exclusion) {
  constexpr size_t kTogether = std::max<size_t>(1, 12 / kVectors);
  const Search search{tree, queries, nearest, exclusion};
  // In the tree's own order each leaf would be nearer than the last, and all would be inserted.
  const size_t count = tree.leaves.rows, round = std::bit_ceil(count), step = round * 5 / 8 | 1;
  for (size_t turn = 0; turn < round; ++turn) {
    const size_t leaf = turn * step % round;
    if (leaf >= count) continue;
    size_t i = 0;
    for (; i + kTogether <= queries.rows; i += kTogether) search.SearchLeaf<kTogether>(i, leaf);
    for (; i < queries.rows; ++i) search.SearchLeaf<1>(i, leaf);
  }
}

void MeasureAll(const PointSet::Tree& tree, View<const float> query, float* distances) {
  const Search search{tree, query};
  for (size_t first = 0; first < tree.indices.size(); first += kFan) {
    Floats sums[kVectors];
    search.MeasureLeaf<1>(0, first / kFan, HUGE_VALF, sums);
    std::array<float, kFan> own;
    for (size_t v = 0; v < kVectors; ++v) hn::StoreU(sums[v], kFloats, &own[v * kWidth]);
    for (size_t i = first; i < std::min(first + kFan, tree.indices.size()); ++i) {
      distances[tree.indices[i]] = own[i - first];
    }
  }
}

}  // namespace farpoint::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace farpoint::simd {
namespace {

HWY_EXPORT(SearchPruned);
HWY_EXPORT(SearchAll);
HWY_EXPORT(MeasureAll);

constexpr size_t kFan = PointSet::kFan;

// How much a sample of the points varies along each axis.
std::vector<float> Spreads(View<const float> points, std::span<const uint32_t> indices,
                           size_t sample) {
  std::vector<float> sums(points.columns), squares(points.columns);
  for (size_t i = 0; i < sample; ++i) {
    const float *point = points.Row(indices[i * indices.size() / sample]),
                *origin = points.Row(indices[0]);
    for (size_t k = 0; k < points.columns; ++k) {
      sums[k] += point[k] - origin[k];
      squares[k] += (point[k] - origin[k]) * (point[k] - origin[k]);
    }
  }
  for (size_t k = 0; k < points.columns; ++k) {
    squares[k] = std::fmax(0, squares[k] - sums[k] * sums[k] / sample);  // Never NaN.
  }
  return squares;
}

// Splits near the median, between whole subtrees, so that all but the last are full.
void Arrange(View<const float> points, std::span<uint32_t> indices, std::span<uint64_t> keys) {
  if (indices.size() <= kFan) return;
  size_t subtree = kFan;
  while (subtree * kFan < indices.size()) subtree *= kFan;
  const size_t lower = (indices.size() + subtree - 1) / subtree / 2 * subtree;
  const std::vector<float> spreads = Spreads(points, indices, kFan);
  const size_t axis = std::ranges::max_element(spreads) - spreads.begin();
  for (size_t i = 0; i < indices.size(); ++i) {
    // As integers, a negative float's bits run backwards.
    const auto bits = std::bit_cast<uint32_t>(points.Row(indices[i])[axis]);
    keys[i] = uint64_t{bits >> 31 ? ~bits : bits | 1U << 31} << 32 | indices[i];
  }
  std::nth_element(keys.begin(), keys.begin() + lower, keys.begin() + indices.size());
  for (size_t i = 0; i < indices.size(); ++i) indices[i] = static_cast<uint32_t>(keys[i]);
  Arrange(points, indices.first(lower), keys);
  Arrange(points, indices.subspan(lower), keys);
}

}  // namespace

View<float> PointSet::AddLevel(size_t children, size_t values_per_child) {
  const size_t nodes = std::max<size_t>(1, (children + kFan - 1) / kFan);
  const View<float> level = levels_.emplace_back().Shape(nodes, kFan * values_per_child);
  std::ranges::fill(Values(level), HUGE_VALF);
  return level;
}

PointSet::PointSet(View<const float> points, double slack)
    : tree_{std::vector<uint32_t>(points.columns), std::vector<uint32_t>(points.rows)},
      places_(points.rows) {
  std::iota(tree_.axes.begin(), tree_.axes.end(), 0);
  std::iota(tree_.indices.begin(), tree_.indices.end(), 0);
  const std::vector<float> spreads =
      Spreads(points, tree_.indices, std::min<size_t>(points.rows, 256));
  std::ranges::stable_sort(tree_.axes, std::greater(), [&](uint32_t k) { return spreads[k]; });
  std::vector<uint64_t> keys(points.rows);
  Arrange(points, tree_.indices, keys);
  tree_.leaves = AddLevel(points.rows, points.columns);
  for (size_t i = 0; i < points.rows; ++i) {
    places_[tree_.indices[i]] = i;
    const float* point = points.Row(tree_.indices[i]);
    float* lane = tree_.leaves.Row(i / kFan) + i % kFan;
    for (size_t k = 0; k < points.columns; ++k) lane[k * kFan] = point[tree_.axes[k]];
  }

  // A point is a box whose least and greatest are the same.
  View<float> below = tree_.leaves;
  for (size_t items = points.rows, ends = 1; ends == 1 || below.rows > 1; ends = 2) {
    const View<float> level = AddLevel(below.rows, 2 * points.columns);
    for (size_t child = 0; child * kFan < items; ++child) {
      const size_t count = std::min(kFan, items - child * kFan);
      float* box = level.Row(child / kFan) + child % kFan;
      for (size_t k = 0; k < points.columns; ++k) {
        const float *least = below.Row(child) + k * ends * kFan, *most = least + (ends - 1) * kFan;
        box[2 * k * kFan] = std::ranges::min(std::span(least, count));
        box[(2 * k + 1) * kFan] = std::ranges::max(std::span(most, count));
      }
    }
    items = below.rows;
    below = tree_.boxes.emplace_back(level);
  }

  constexpr size_t kTrials = 16, kWanted = 6;
  if (points.rows < kTrials) return;
  tree_.shrink = static_cast<float>(1 / (1 + slack));
  std::array<Neighbour, kTrials * kWanted> nearest;
  const View<const float> trials{points.data, kTrials, points.columns,
                                 points.rows / kTrials * points.row_stride};
  const size_t visited =
      HWY_DYNAMIC_DISPATCH(SearchPruned)(tree_, trials, {nearest.data(), kTrials, kWanted}, {});
  prunes_ = 3 * visited < kTrials * tree_.leaves.rows;
  if (!prunes_) tree_.shrink = 1;  // A lone query must find what a scan does.
}

void PointSet::Nearest(View<const float> queries, View<Neighbour> nearest,
                       Exclusion exclusion) const {
  std::ranges::fill(Values(nearest), Neighbour());
  if (prunes_ || queries.rows == 1) {
    HWY_DYNAMIC_DISPATCH(SearchPruned)(tree_, queries, nearest, exclusion);
  } else {
    HWY_DYNAMIC_DISPATCH(SearchAll)(tree_, queries, nearest, exclusion);
  }
}

void PointSet::Offset(size_t index, std::span<const float> query, double* offset) const {
  const float* lane = tree_.leaves.Row(places_[index] / kFan) + places_[index] % kFan;
  for (const uint32_t axis : tree_.axes) {
    offset[axis] = static_cast<double>(*lane) - query[axis];
    lane += kFan;
  }
}

void PointSet::Distances(std::span<const float> query, std::span<float> distances) const {
  HWY_DYNAMIC_DISPATCH(MeasureAll)(tree_, {query.data(), 1, query.size()}, distances.data());
}

}  // namespace farpoint::simd
#endif
