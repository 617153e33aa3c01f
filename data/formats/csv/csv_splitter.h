#pragma once

#include <csv.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "data/read/line_reader.h"

namespace farpoint {

inline constexpr char kNoSeparator = '\n';  // Of a table with one column.

// The cells of one row of CSV, however many it has.
struct CsvRow {
  // The number of cells up to the last that is not blank.
  size_t extent() const;

  size_t line = 0;
  // Without the spaces around them, unless those are inside quotes. Valid until the next row.
  std::vector<std::string_view> cells;
  bool begins_with_quote = false;
  std::string error;  // If there is one, there are no cells.
  bool is_text = true;
};

// Splits lines into cells. A cell in quotes may go on over several lines.
class CsvSplitter {
 public:
  CsvSplitter();
  CsvSplitter(const CsvSplitter&) = delete;
  ~CsvSplitter() { csv_free(&parser_); }

  // A row of several lines must have from `fewest` to `most` cells, and its later lines must
  // not look like rows. Otherwise its first line is a bad row by itself, so that stray quotes do
  // not swallow the rows below it.
  absl::StatusOr<Step> Next(LineReader& lines, char separator, bool wait, size_t fewest,
                            size_t most, CsvRow& row);

 private:
  void Restart(char separator, unsigned char options);
  bool Feed(std::string_view line);

  csv_parser parser_;
  std::string text_;          // The cells, end to end.
  std::vector<size_t> ends_;  // Where each ends.
  bool closed_ = false;
};

}  // namespace farpoint
