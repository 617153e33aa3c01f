// Values of typed formats as cells. A cell that needs text keeps it in the caller's `text`.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "data/table/cell.h"

namespace farpoint {

inline constexpr Cell kNullCell{"", Cell::Type::kLiteral};

// IEEE 754 binary16.
double FromHalf(uint64_t bits);

// A long code keeps its digits.
template <typename Integer>
Cell IntegerCell(Integer value, std::string& text) {
  const auto number = static_cast<double>(value);
  if (std::abs(number) < 1e15) return Cell::Number(number);
  text = absl::StrCat(value);
  return {text, Cell::Type::kLiteral};
}

// `ticks` since 1970, as in "2024-01-31 12:30:00.25+01:00". Being text, it means just what it would
// in a CSV file. A time without a zone has no `utc_offset`.
Cell TimeCell(int64_t ticks, int64_t per_second, std::optional<int> utc_offset, std::string& text);

}  // namespace farpoint
