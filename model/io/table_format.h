// The syntaxes of a table. TableReader chooses between them.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/io/line_reader.h"

namespace farpoint {

inline constexpr size_t kMaxColumns = 20'000;

// A comment, or the fence around a table that was pasted from Markdown.
inline bool IsRemark(std::string_view line) {
  return line.starts_with('#') || line.starts_with("//") || line.starts_with("```");
}

// One row as text. The cells are valid until the next row is read.
struct Record {
  size_t line = 0;
  std::vector<std::string_view> cells;  // One for each column.
  std::vector<bool> literal;            // JSON only: whether a cell was not a string.
  std::string error;                    // If there is one, the cells are at best a guess.
};

// What the caller knows of a table's header.
struct HeaderHint {
  std::vector<std::string> names;  // Columns that it should have.
  bool complete = false;           // Whether any line with them all is the header.
};

class TableFormat {
 public:
  virtual ~TableFormat() = default;

  // Reads the next row, passing over lines that are none. While `sampling`, the reader may still go
  // back, and a row may bring new columns.
  virtual absl::StatusOr<Step> Next(LineReader& lines, bool wait, bool sampling,
                                    Record& record) = 0;

  // For a table whose rows may leave columns out: adds `name`, unless it is there.
  virtual void Expect(const std::string& /*name*/) {}

  std::vector<std::string> columns;
  char separator = 0;       // 0 for JSON.
  std::string late_column;  // The first that came after sampling, and so was left out.
  size_t empty_rows = 0;    // Those passed over that had separators, and a row below them.
};

// Finds the separator and the header, and leaves `lines` after it.
absl::StatusOr<std::unique_ptr<TableFormat>> OpenCsv(LineReader& lines, const HeaderHint& hint);

// JSON objects: one a line or, if `spread`, laid out freely, as in an array.
std::unique_ptr<TableFormat> OpenJson(bool spread);

}  // namespace farpoint
