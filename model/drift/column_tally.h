// One column of a batch, counted in constant memory and compared with its profile.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/drift/bins.h"
#include "model/drift/criteria.h"

namespace farpoint {

// One of the names in a stream, which is the majority's if there is one (Boyer and Moore).
struct Example {
  void Add(std::string_view next);

  std::string name;
  int64_t lead = 0;
  bool others = false;  // Whether the stream had any other name.
};

struct ColumnFindings {
  Finding distance;  // Kolmogorov's for numbers, and total variation for categories.
  // The shares of rows with a gap, if training had none, and with a new category, unless that is
  // ordinary.
  Finding first_gaps, new_categories;

  bool drift() const { return distance.drift() || first_gaps.drift() || new_categories.drift(); }
};

class ColumnTally {
 public:
  // `bins` must outlive it.
  explicit ColumnTally(const Bins& bins);

  // `value` is as Rows holds it. The cell's `text` serves only to name a new category.
  void Add(double value, std::string_view text = {});

  // `columns` are tested together.
  ColumnFindings Test(size_t columns, double min_distance) const;

  const Bins& bins() const { return *bins_; }
  int64_t rows() const { return rows_; }
  double Seen(size_t bin) const {
    return rows_ == 0 ? 0 : static_cast<double>(counts_[bin]) / static_cast<double>(rows_);
  }
  // Of the numbers.
  float lowest() const { return lowest_; }
  float highest() const { return highest_; }
  // Of the categories in a pool, or of the new ones.
  const Example& example(size_t bin) const { return examples_[bin - bins_->first_pool()]; }

  size_t bytes() const;

 private:
  double Distance() const;

  const Bins* bins_;
  int64_t rows_ = 0;
  std::vector<int64_t> counts_;
  float lowest_ = HUGE_VALF, highest_ = -HUGE_VALF;
  std::vector<Example> examples_;
};

}  // namespace farpoint
