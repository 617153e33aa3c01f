// How far a row lies from its nearest training rows, whatever the target. A supervised model is
// blind along the inputs that it does not need; this is not.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/flag/view.h"

namespace farpoint {

// Images and embeddings as ImageBasis reduces them.
class Reducer {
 public:
  explicit Reducer(const v1::ImageBasis& basis);
  simd::View<const double> Reduce(simd::View<const double> inputs, ViewScratch& scratch) const;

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
  simd::View<const double> Embed(simd::View<const double> inputs, ViewScratch& scratch) const;

 private:
  std::optional<Reducer> reducer_;
  simd::Packed<double> metric_;
};

// Stored points, searched exhaustively.
class PointSet {
 public:
  explicit PointSet(simd::View<const double> points);
  // For each query, its least squared distances. They live in `scratch`.
  std::span<const simd::Smallest<float>> Nearest(simd::View<const double> queries,
                                                 ViewScratch& scratch) const;
  // One query's squared distance to every point. They live in `scratch`.
  std::span<const float> Distances(simd::View<const double> query, ViewScratch& scratch) const;

 private:
  static constexpr size_t kBlock = 256;  // Points whose distances stay in cache together.

  size_t size_;
  std::vector<simd::Packed<float>> blocks_;
};

absl::StatusOr<std::unique_ptr<const View>> MakeSupport(const v1::Support& stored,
                                                        const Layout& layout);

}  // namespace farpoint
