#pragma once

#include "farpoint/rows.h"

namespace farpoint {

// A weighted mean, which is NaN while nothing has any weight.
class Mean {
 public:
  void Add(double value, double weight) {
    sum_ += weight * value;
    weight_ += weight;
  }
  double value() const { return weight_ == 0 ? kMissing : sum_ / weight_; }

 private:
  double sum_ = 0, weight_ = 0;
};

}  // namespace farpoint
