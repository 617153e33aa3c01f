// The bins of one profiled column, and the share of rows that each should get. drift.proto gives
// their layout.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "data/table/gap.h"
#include "farpoint/v1/drift.pb.h"
#include "farpoint/v1/schema.pb.h"

namespace farpoint {

inline constexpr int kMostCategoryBins = 30;
inline constexpr int kCategoryPools = 6;  // Of those, if not every category can have its own.

// Numbers are binned in float32, so that a caller who sends float32 moves no row over an edge.
inline float Narrowed(double value) { return static_cast<float>(std::clamp(value, -1e38, 1e38)); }

// The edge that parts `value` from everything lower, and its inverse.
float JustBelow(float value);
float JustAbove(float edge);

class Bins {
 public:
  // `index` is the column's place among the features, or among the targets.
  Bins(size_t index, v1::Feature feature, v1::Distribution distribution);

  size_t index() const { return index_; }
  const v1::Feature& feature() const { return feature_; }
  const v1::Distribution& distribution() const { return distribution_; }
  bool categorical() const { return !bin_of_category_.empty(); }

  size_t size() const { return size_; }
  size_t gap_bin() const { return size_ - 1; }
  // These two are for categories only.
  size_t new_bin() const { return size_ - 2; }
  size_t first_pool() const { return distribution_.categories_size(); }

  // `value` is as Rows holds it.
  size_t Of(double value) const {
    if (IsGap(feature_, value)) return gap_bin();
    if (!categorical()) return EdgesBelow(Narrowed(value));
    const bool known = value >= 0 && value < static_cast<double>(bin_of_category_.size());
    return known ? bin_of_category_[static_cast<size_t>(value)] : new_bin();
  }

  double Expected(size_t bin) const {
    return static_cast<double>(distribution_.counts(static_cast<int>(bin))) /
           static_cast<double>(distribution_.rows());
  }

  // As in "≤ 12", "> 70", "Two year", "(others 3)", "(new)" and "(missing)".
  std::string Label(size_t bin) const;

  // The same column with its numbers in at most ten bins, cut as near to the deciles as can be.
  Bins Deciles() const;
  // The same column by its states. Null for a model that has none.
  const Bins* states() const { return states_.get(); }
  // The bins that are few enough to show.
  Bins Coarse() const { return states_ ? *states_ : Deciles(); }
  const v1::History& history() const { return distribution_.states().history(); }

 private:
  // A binary search without branches, which could not be predicted.
  size_t EdgesBelow(float value) const {
    const float *edges = distribution_.edges().data(), *first = edges;
    size_t count = distribution_.edges_size();
    if (count == 0) return 0;
    for (; count > 1; count -= count / 2) first += (first[count / 2 - 1] < value) * (count / 2);
    return first - edges + (*first < value);
  }

  size_t index_;
  v1::Feature feature_;
  v1::Distribution distribution_;
  std::vector<uint8_t> bin_of_category_;
  size_t size_;
  std::shared_ptr<const Bins> states_;
};

// One side of an edge, in its shortest spelling: "≤ 12" or "< 13", and "> 12" or "≥ 13".
std::string UpTo(float edge);
std::string Beyond(float edge);

// The shortest text that reads back as `value`.
std::string FormatFloat(float value);

}  // namespace farpoint
