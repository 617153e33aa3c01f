#pragma once

#include <span>
#include <string>
#include <vector>

#include "farpoint/v1/model.pb.h"

namespace farpoint {

// Turns a row into a model's D standardised inputs, for training and prediction alike.
class Encoder {
 public:
  // Far enough that no model can tell further apart, near enough that float32 holds its square.
  static constexpr double kMaxInput = 1e9;

  struct Outcome {
    int imputed = 0;  // Values that were missing.
    int unseen = 0;   // Categories that training never saw.
    int faulty = -1;  // The first value that makes the row unanswerable, if any.
  };

  // Both must outlive the encoder.
  Encoder(const v1::Schema& schema, const v1::Scaling& scaling);

  size_t inputs() const { return scaling_.input_centre_size(); }
  // Where a value's inputs begin; they end where the next value's begin.
  size_t first_input(size_t value) const { return slots_[value].first; }

  // Writes finite inputs, whatever the row holds.
  Outcome Encode(std::span<const double> row, std::span<double> inputs) const;
  // What is wrong with that value of the row.
  std::string Fault(std::span<const double> row, int value) const;

 private:
  struct Slot {
    int first;
    int categories;  // 0 for a number.
    int imputation;  // Its first row of regression weights, or -1 if it may not be missing.
  };

  void Impute(std::span<const double> row, std::span<double> inputs) const;

  const v1::Schema& schema_;
  const v1::Scaling& scaling_;
  std::vector<Slot> slots_;  // One for each value of a row, and one past the end.
};

}  // namespace farpoint
