// How far a row lies from its nearest training rows, whatever the target. A supervised model is
// blind along the inputs that it does not need; this is not.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/flag/scorer.h"

namespace farpoint {

// Images and embeddings as ImageBasis reduces them.
class Reducer {
 public:
  explicit Reducer(const v1::ImageBasis& basis);
  simd::View<const double> Reduce(simd::View<const double> inputs, ScorerScratch& scratch) const;

  // What comes before the centring. Square roots make an image's faint strokes and backgrounds
  // count. An embedding's meaning is in its direction.
  static void Prepare(bool unit_length, std::span<double> row);

 private:
  bool unit_length_;
  std::vector<double> centre_;
  simd::Packed<double> components_;
};

// Takes inputs to where a support's points lie.
class Embedder {
 public:
  explicit Embedder(const v1::Support& stored);
  // The result lives in `scratch`.
  simd::View<const double> Embed(simd::View<const double> inputs, ScorerScratch& scratch) const;

 private:
  std::optional<Reducer> reducer_;
  simd::Packed<double> metric_;
};

// A support's points, in float32.
simd::PointSet PointSetOf(simd::View<const double> points, double slack = 0);

// A row for each query, of its `count` nearest points. They live in `scratch`.
simd::View<const simd::Neighbour> Nearest(const simd::PointSet& points,
                                          simd::View<const double> queries, size_t count,
                                          ScorerScratch& scratch);

absl::StatusOr<std::unique_ptr<const Scorer>> MakeKnnScorer(const v1::Support& stored,
                                                            const Layout& layout);

}  // namespace farpoint
