// The kept training rows that a row most resembles.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "farpoint/predictions.h"
#include "farpoint/status.h"
#include "model/features/encoder.h"
#include "model/gp/matrix.h"
#include "model/simd/point_set.h"

namespace farpoint {

// Why a model without kept rows cannot do `what`, and how to get one that can.
absl::Status CheckKeptRows(const v1::Model& model, const std::string& what);

// Distances are between the model's inputs, under its memory's weights if it has a memory, since
// those say which inputs matter to the target. Immutable and thread-safe.
class SimilarRows {
 public:
  static constexpr int kMostRows = 100;

  struct Scratch {
    std::vector<float> query;
    std::vector<simd::Neighbour> nearest;
  };

  static absl::Status Check(const v1::Model& model, int count);

  // `model` must outlive it.
  SimilarRows(const v1::Model& model, const Encoder& encoder);

  // Writes those of answer `at`.
  void Write(std::span<const double> inputs, size_t at, Predictions& out, Scratch& scratch) const;

 private:
  void Weigh(std::span<const double> inputs, std::span<float> point) const;
  MatrixOf<float> Points(const Encoder& encoder) const;

  const v1::Model& model_;
  const std::vector<int> rows_;  // The kept rows that have a number.
  const simd::PointSet points_;
};

}  // namespace farpoint
