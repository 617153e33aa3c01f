#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "farpoint/v1/model.pb.h"
#include "model/features/kind.h"

namespace farpoint {

inline constexpr int kMaxInputs = 4096;

// Turns a row into a model's D standardised inputs, for training and prediction alike.
class Encoder {
 public:
  // Far enough that no model can tell further apart, near enough that float32 holds its square.
  static constexpr double kMaxInput = 1e9;

  struct Outcome {
    int imputed = 0;         // Values that were missing.
    int unseen = 0;          // Categories that training never saw, in columns that expect none.
    int faulty = -1;         // The first value that makes the row unanswerable, if any.
    int forbidden_gap = -1;  // The first gap in a column that may not be missing, if any.
    bool empty = false;      // Whether every value that the model uses is missing.
  };

  // Both must outlive the encoder.
  Encoder(const v1::Schema& schema, const v1::Scaling& scaling);
  Encoder(const Encoder&) = delete;

  size_t inputs() const { return slots_.back().first; }
  // Where a value's inputs begin; they end where the next value's begin. It may have none.
  size_t first_input(size_t value) const { return slots_[value].first; }
  // The input that best stands for a feature: a category column's effect, or else its first.
  size_t lead_input(size_t feature) const { return slots_[feature].lead; }
  const v1::FeatureEncoding& encoding(size_t feature) const { return *slots_[feature].encoding; }

  // Whether a value is NaN, or a logger's sentinel for "no reading".
  bool IsGap(size_t value, double number) const;

  // Writes finite inputs, whatever the row holds. A training row gets the effects of its `fold`,
  // from 1, which were fitted without it.
  Outcome Encode(std::span<const double> row, std::span<double> inputs, int fold = 0) const;

  // How many deviations of `gap_deviations` that feature of the row may lie from its imputed value.
  // It is 0 if the feature is there, or if the model has learned what its gap means.
  double ImputationScale(std::span<const double> row, size_t feature) const;

  // What is wrong with that value of the row.
  std::string Fault(std::span<const double> row, int value) const;

 private:
  struct Slot {
    int first = 0;
    int own = 0, lead = 0;              // How many inputs are its kind's; and see lead_input.
    int imputation = -1;                // Its first row of regression weights, if it has any.
    const FeatureKind* kind = nullptr;  // Null for a feature without inputs.
    const v1::FeatureEncoding* encoding = nullptr;
  };

  void EncodeValue(size_t feature, double value, int fold, std::span<double> inputs) const;
  void Impute(std::span<const double> row, std::span<double> inputs) const;
  std::optional<double> LikeliestValue(const Slot& slot, std::span<const double> inputs) const;
  const double* Weights(const Slot& slot, int input) const;

  const v1::Schema& schema_;
  const v1::Scaling& scaling_;

  std::vector<Slot> slots_;  // One for each value of a row, and one past the end.
};

// What is wrong with a row whose exposure is missing, negative or infinite.
std::string ExposureFault(const v1::Feature& exposure);

}  // namespace farpoint
