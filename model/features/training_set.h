#pragma once

#include <utility>

#include "data/table/folds.h"
#include "data/table/subset.h"
#include "model/features/encoder.h"
#include "model/gp/random.h"

namespace farpoint {

// The training rows in a model's standardised units. Rows are encoded as they are asked for, so a
// large table is held once. All three arguments must outlive it.
class TrainingSet {
 public:
  TrainingSet(const Dataset& data, const Indices& rows, const v1::Scaling& scaling);

  const Dataset& data() const { return data_; }
  const Indices& rows() const { return rows_; }
  const Encoder& encoder() const { return encoder_; }
  Folds folds() const { return Folds(data_); }

  // Some of its rows, in ascending order, that a sample should not miss.
  void Favour(Indices rows) { favoured_ = std::move(rows); }
  const Indices& favoured() const { return favoured_; }

  // `count` different rows in random order, or all if there are no more. Every fourth is a favoured
  // one, while those last. The time that it takes does not grow with the table.
  Indices Choose(size_t count, Random& random) const;

  // The fold whose target encodings a row gets, from 1; or 0 without folds.
  int Fold(size_t row) const;

  Matrix Inputs(std::span<const size_t> rows) const;
  // Less their levels, and over their exposures. For a classifier, the class indices.
  Matrix Targets(std::span<const size_t> rows) const;
  // N x 1: each row's weight times its exposure, over the mean of that in the set.
  Matrix Weights(std::span<const size_t> rows) const;
  double Exposure(size_t row) const { return exposure_ < 0 ? 1 : data_.inputs[row][exposure_]; }
  // The level of a target at a row's time; 0 without any.
  double Level(size_t row, int target) const;

 private:
  const Dataset& data_;
  const Indices& rows_;
  const v1::Scaling& scaling_;
  Encoder encoder_;
  Indices favoured_;
  int exposure_;
  double mean_weight_ = 0;
};

}  // namespace farpoint
