#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "data/read/row_reader.h"
#include "farpoint/output_column.h"

namespace farpoint {

enum class OutputFormat { kCsv, kJsonLines, kParquet };

// The shortest digits that read back as `value`.
void AppendNumber(double value, std::string& out);

// The format that a file's extension implies, if any.
std::optional<OutputFormat> FormatOfName(const std::string& path);

// The kept columns, then the answers'. A kept one whose name is taken gets the prefix "input_".
std::vector<std::string> OutputNames(const std::vector<std::string>& kept,
                                     const std::vector<OutputColumn>& columns);

// Writes answers as text, each after the cells that were kept from its input row. Numbers read back
// to the bit. In CSV, text that a spreadsheet would run as a formula gets an apostrophe before it,
// which the reader takes off again.
class TableWriter {
 public:
  // Only the names of `columns` matter. Parquet is not text, and has a writer of its own.
  TableWriter(OutputFormat format, const std::vector<std::string>& kept,
              const std::vector<OutputColumn>& columns, char separator = ',');

  // Empty for JSON Lines.
  const std::string& header() const { return header_; }

  void AppendRow(const Cells& kept, const std::vector<OutputColumn>& columns, size_t row,
                 std::string& out) const;

 private:
  bool json_;
  char separator_;
  size_t kept_;
  std::string header_;
  std::vector<std::string> openings_;  // What goes before each cell of a row.
};

}  // namespace farpoint
