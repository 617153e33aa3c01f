// Finds the header of a CSV table, below any title, and the separator with it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "data/formats/csv/csv_splitter.h"

namespace farpoint {

struct CsvHeader {
  std::vector<std::string> cells;  // With any empty ones after the last name.
  char separator = kNoSeparator;
  size_t line = 0;
  size_t lines_above = 0;  // Those that are not blank.
  bool begins_with_quote = false;
};

// Leaves `lines` below the header.
absl::StatusOr<CsvHeader> FindHeader(LineReader& lines, const HeaderHint& hint);

bool IsNumber(std::string_view cell);

}  // namespace farpoint
