// One column of a batch, counted in constant memory and compared with its profile.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "farpoint/v1/batch_summary.pb.h"
#include "model/drift/bins.h"
#include "model/drift/criteria.h"

namespace farpoint {

// One of the names in a stream, which is the majority's if there is one (Boyer and Moore).
struct Example {
  void Add(std::string_view next, int64_t votes = 1);

  std::string name;
  int64_t lead = 0;
  bool others = false;  // Whether the stream had any other name.
};

struct ColumnFindings {
  Finding distance;  // Kolmogorov's for numbers, and total variation for categories.
  // The shares of rows with a gap, if training had none, and with a new category, unless that is
  // ordinary.
  Finding first_gaps, new_categories;
  Finding state;  // Of the other states, the one that has multiplied most for its limit.
  size_t which_state = 0;
  Finding stuck;  // The rows with a value, if it is the same in all.

  // The largest as a multiple of its limit.
  double severity() const {
    return std::max({distance.severity(), first_gaps.severity(), new_categories.severity(),
                     state.severity(), stuck.severity()});
  }
  bool drift() const { return severity() >= 1; }
};

// Whether a summary's count is one that can be added up.
inline bool IsCount(int64_t count) { return count >= 0 && count <= int64_t{1} << 48; }

class ColumnTally {
 public:
  // `bins` must outlive it.
  explicit ColumnTally(const Bins& bins);

  // `value` is as Rows holds it. The cell's `text` names a new or respelt category.
  void Add(double value, std::string_view text = {});

  v1::ColumnSummary Summary() const;
  // False, with nothing added, if the summary does not fit the column.
  bool Merge(const v1::ColumnSummary& part);

  // `columns` are tested together.
  ColumnFindings Test(size_t columns, double min_distance) const;

  const Bins& bins() const { return *bins_; }
  int64_t rows() const { return rows_; }
  double Seen(size_t bin) const { return Share(counts_[bin]); }
  double SeenInState(size_t state) const { return Share(state_counts_[state]); }
  // Of the values that are no gaps.
  float lowest() const { return lowest_; }
  float highest() const { return highest_; }
  // Of the categories in a pool, or of the new ones.
  const Example& example(size_t bin) const { return examples_[bin - bins_->first_pool()]; }

  size_t bytes() const;

 private:
  double Share(int64_t count) const {
    return rows_ == 0 ? 0 : static_cast<double>(count) / static_cast<double>(rows_);
  }
  double DistanceOver(const Bins& bins, const std::vector<int64_t>& counts) const;
  void TestStates(size_t columns, Criteria criteria, ColumnFindings& findings) const;
  Finding TestStuck() const;

  const Bins* bins_;
  int64_t rows_ = 0;
  std::vector<int64_t> counts_, state_counts_;
  float lowest_ = HUGE_VALF, highest_ = -HUGE_VALF;
  std::vector<Example> examples_;
};

}  // namespace farpoint
