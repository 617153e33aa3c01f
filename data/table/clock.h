#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "farpoint/rows.h"

namespace farpoint {

// Reads a row's time from the features that Schema.clock names.
class Clock {
 public:
  // `schema` must outlive it.
  explicit Clock(const v1::Schema& schema);

  bool exists() const { return schema_.clock().has_time() || schema_.clock().has_month(); }

  // In seconds, or in the units of a numeric column. NaN without a clock, or if a part is missing.
  double Time(std::span<const double> row) const;

  // Each row's time, or else that of the row before it. Without a clock, each row's index.
  std::vector<double> Times(const Rows& rows) const;

 private:
  const v1::Schema& schema_;
  std::vector<int> months_;  // For each category of the month's feature.
};

// 1 for "January" or "jan", and so on; 0 for any other text.
int MonthNamed(std::string_view name);
std::string NameOfMonth(int month);

}  // namespace farpoint
