// Dates and times as spreadsheets, databases and loggers write them.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "farpoint/v1/schema.pb.h"

namespace farpoint {

inline constexpr std::array kDateOrders = {v1::DATE_ORDER_DAY_FIRST, v1::DATE_ORDER_MONTH_FIRST,
                                           v1::DATE_ORDER_YEAR_FIRST};

struct Timestamp {
  // Its Unix seconds in `order`, if it is a date in that order. Without an order, those that all
  // its readings agree on.
  std::optional<double> Seconds(v1::DateOrder order) const;

  // One for each of kDateOrders. They are equal unless the date is like 03/04/2024 or 03/04/24.
  std::array<std::optional<double>, 3> readings;
  int utc_offset = 0;       // In seconds. Text without one is read as UTC.
  bool has_date = true;     // A time of day alone is on 1970-01-01.
  bool has_century = true;  // Not so 03/04/24.
};

// Reads ISO 8601 with or without its punctuation, dates with slashes, dots or English month names,
// and the forms of e-mail, web logs and C's ctime. A year of two digits is in the hundred
// years from `first_year`, or from 1969 if that is 0.
std::optional<Timestamp> ParseTimestamp(std::string_view text, int first_year = 0);

// The date whose digits `number` has, as 20240131 or 20240131120000 do, from 1900 to 2099.
std::optional<double> DateOfDigits(double number);

// Whether `number` can be a spreadsheet's count of days, from 1927 to 2099.
inline bool IsSerialDate(double number) { return number >= 10'000 && number < 73'051; }

// A number in a column of dates: a date's digits, a spreadsheet's day, or else Unix time. Seconds
// would be past the year 5000 from 10¹¹ on, so larger numbers are milliseconds, microseconds or
// nanoseconds.
double UnixSeconds(double number);

// Finds the order of a column's dates.
class DateOrderEvidence {
 public:
  void Add(const Timestamp& timestamp);

  // Whether some order suits every date.
  bool consistent() const;
  // Whether some date reads differently, or not at all, in some order.
  bool matters() const { return matters_; }
  // Whether more dates could no longer favour another order.
  bool settled() const;
  // The one order that suits every date, or DATE_ORDER_UNSPECIFIED.
  v1::DateOrder order() const;

 private:
  struct Candidate {
    bool refuted = false;
    double earliest = 1e300, latest = -1e300;
  };

  std::array<Candidate, 3> candidates_;
  bool matters_ = false;
};

// As in "day first".
std::string DateOrderName(v1::DateOrder order);

int YearOf(double seconds);

// ISO 8601 on the clock with that offset, as in "2024-01-31T13:05:00.25+01:00".
std::string FormatTimestamp(double seconds, int utc_offset);

// As in "2024-01-31", in UTC.
std::string FormatDate(double seconds);

}  // namespace farpoint
