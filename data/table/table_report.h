// What reading a training table found out, besides its rows.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"

namespace farpoint {

// Where each row of a data set came from.
struct RowOrigins {
  struct Source {
    std::string name;
    bool has_lines = true;  // Otherwise it counts rows.

    // As in "readings.csv, line 41" or "vectors.npy, row 40".
    std::string Place(size_t line) const {
      return absl::StrCat(name, has_lines ? ", line " : ", row ", line);
    }
  };
  struct Row {
    size_t source;
    size_t line;
    size_t number;  // From 1, through all sources, counting the rows that had no target.
  };

  std::string Place(size_t row) const { return sources[rows[row].source].Place(rows[row].line); }
  size_t Number(size_t row) const { return rows.empty() ? row + 1 : rows[row].number; }

  std::vector<Source> sources;
  std::vector<Row> rows;
};

// What became of one column.
struct ColumnReport {
  std::string name;
  // "number", "category", "timestamp", "target", "group" or "left out".
  std::string use;
  // A few words or none, as in "5 values; 2 gaps" or "free text".
  std::string detail;
  int feature = -1;    // Its index in Schema.features, if it is there.
  bool asked = false;  // The user left it out.
};

// A column that is no input, but may say which rows belong together.
struct KeyColumn {
  std::string name;
  std::vector<size_t> values;  // For each row; equal where its cells are.
};

struct TableReport {
  std::vector<ColumnReport> columns;  // In the table's order.
  RowOrigins origins;
  std::vector<KeyColumn> keys;
};

}  // namespace farpoint
