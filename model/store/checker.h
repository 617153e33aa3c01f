// What the parts of ValidateModel share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "farpoint/status.h"
#include "farpoint/v1/model.pb.h"

namespace farpoint {

struct Range {
  double low, high;
  bool Holds(double value) const { return value >= low && value <= high; }  // Never NaN.
};

inline constexpr double kLargest = std::numeric_limits<double>::max();
inline constexpr Range kFinite{-kLargest, kLargest};
inline constexpr Range kScale{std::numeric_limits<double>::min(), kLargest};
// The predictor holds these in float32.
inline constexpr Range kModerate{-1e15, 1e15}, kPositive{1e-30, 1e15}, kJitter{0, 0.1},
    kSlack{0, 100};

inline bool Within(int64_t value, int64_t most) { return value >= 1 && value <= most; }

// Keeps the first fault. Each check says whether all is well so far, so that later ones may rely on
// the earlier.
class Checker {
 public:
  using Numbers = google::protobuf::RepeatedField<double>;

  const absl::Status& status() const { return status_; }

  bool Require(bool condition, const char* what) {
    if (!condition) status_.Update(Invalid("the model is not valid: check its ", what));
    return status_.ok();
  }

  bool Check(const Numbers& numbers, int64_t count, Range range, const char* what) {
    const auto holds = [range](double value) { return range.Holds(value); };
    return Require(numbers.size() == count && std::ranges::all_of(numbers, holds), what);
  }

  bool Check(const v1::Tensor& tensor, int64_t rows, int64_t columns, Range range,
             const char* what) {
    return Require(tensor.rows() == rows && tensor.columns() == columns, what) &&
           Check(tensor.values(), rows * columns, range, what);
  }

  // For a tensor that has its shape if `present`, and otherwise must be empty.
  bool CheckIf(bool present, const v1::Tensor& tensor, int64_t rows, int64_t columns, Range range,
               const char* what) {
    return Check(tensor, present ? rows : 0, present ? columns : 0, range, what);
  }

  // The work and memory that loading the model and answering a row take, so far.
  double load_flops = 0, loaded_values = 0, row_flops = 0, row_values = 0;

 private:
  absl::Status status_;
};

// Each checks one part of a model whose schema is valid.
bool CheckScaling(const v1::Schema& schema, const v1::Scaling& scaling, Checker& check);
bool CheckLikelihood(const v1::Model& model, Checker& check);
bool CheckMemory(const v1::Model& model, Checker& check);
bool CheckFlag(const v1::Model& model, Checker& check);

}  // namespace farpoint
