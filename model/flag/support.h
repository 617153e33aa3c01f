// How far a row lies from the training inputs, whatever the target. A supervised model is blind
// along the inputs that it does not need; this is not. flag.proto gives the formula.
#pragma once

#include <span>
#include <vector>

#include "farpoint/status.h"
#include "farpoint/v1/model.pb.h"
#include "model/features/encoder.h"
#include "model/simd/kernels.h"

namespace farpoint {

struct SupportScratch {
  simd::Buffer<double> roots, reduced, embedded, kernel, whitened, norms;
  simd::Buffer<float> narrow, distances, along;
  std::vector<simd::Smallest<float>> nearest;
};

// Images as ImageBasis reduces them. Square roots make faint strokes and backgrounds count.
class ImageReducer {
 public:
  explicit ImageReducer(const v1::ImageBasis& basis);
  simd::View<const double> Reduce(simd::View<const double> pixels, SupportScratch& scratch) const;

  static double Root(double pixel);

 private:
  std::vector<double> centre_;
  simd::Packed<double> components_;
};

// Stored points, searched exhaustively.
class PointSet {
 public:
  explicit PointSet(simd::View<const double> points);
  // For each query, its least squared distances. They live in `scratch`.
  std::span<const simd::Smallest<float>> Nearest(simd::View<const double> queries,
                                                 SupportScratch& scratch) const;

  static constexpr size_t kBlock = 256;  // Points whose distances stay in cache together.
  const std::vector<simd::Packed<float>>& blocks() const { return blocks_; }

 private:
  std::vector<simd::Packed<float>> blocks_;
};

class Support {
 public:
  // `model` must outlive it.
  static absl::StatusOr<Support> Create(const v1::Model& model, const Encoder& encoder);

  // One score for each row of standardised inputs.
  void Score(simd::View<const double> inputs, std::span<double> scores,
             SupportScratch& scratch) const;

  // For each feature of a table's row, how far the row would still be from the training rows if
  // that feature were free to move. The smaller, the more that feature is to blame.
  void Blame(std::span<const double> row, std::span<const double> inputs, const Encoder& encoder,
             std::span<double> remaining, SupportScratch& scratch) const;

 private:
  explicit Support(const v1::Support& stored);
  simd::View<const double> Embed(simd::View<const double> inputs, SupportScratch& scratch) const;

  const v1::Support* stored_;
  ImageReducer reducer_;
  PointSet points_;
  simd::Packed<double> metric_, inducing_, whitening_;
  // For Blame: the unit direction in which each input moves a row, as columns, and each point's
  // coordinate along it, inputs x points.
  simd::Packed<double> directions_;
  std::vector<float> coordinates_;
};

}  // namespace farpoint
