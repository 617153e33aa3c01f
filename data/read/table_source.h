// One file's table, whatever its format.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "data/read/byte_stream.h"
#include "data/table/cell.h"
#include "data/table/table_report.h"
#include "data/table/timestamp.h"
#include "farpoint/v1/schema.pb.h"

namespace farpoint {

inline constexpr size_t kMaxColumns = 20'000;

// Values of TableSource::layout. That of CSV is its header.
inline constexpr std::string_view kParquetLayout = "Parquet", kJsonLinesLayout = "JSON Lines",
                                  kJsonLayout = "JSON";

// What a read came to. Only a read that may not wait is ever pending.
enum class Step { kGot, kPending, kEnd };

// One row. The text of its cells is valid until the next row is read.
struct Record {
  size_t line = 0;
  std::vector<Cell> cells;  // One for each column.
  std::string error;        // If there is one, the cells are at best a guess.
  // With SourceOptions::verbatim: the lines that came before the row, and then the row as it came.
  // At the end of the table, `before` has the lines after the last row.
  std::string_view before, bytes;
};

// What the caller knows of a table's header.
struct HeaderHint {
  std::vector<std::string> names;  // Columns that it should have.
  bool complete = false;           // Whether any line with them all is the header.
};

struct SourceOptions {
  HeaderHint header;
  std::optional<DecimalMark> decimal;        // As the user gave it.
  std::optional<DecimalMark> usual_decimal;  // The model's, for a table that shows none.
  bool live = false;      // Never wait for later rows, so as to answer a slow pipe.
  bool verbatim = false;  // See Record.
};

// A format needs only the first three functions.
class TableSource {
 public:
  virtual ~TableSource() = default;

  virtual const RowOrigins::Source& origin() const = 0;
  virtual const std::vector<std::string>& columns() const = 0;
  // A fault of one row is that record's error; only a fault of the stream fails the call.
  virtual absl::StatusOr<Step> Next(bool wait, Record& record) = 0;

  // Whether its columns have no names of their own.
  virtual bool is_array() const { return false; }
  // To be said of every column whose cells matter. A source may leave the others empty.
  virtual void Use(size_t /*column*/) {}
  // False for a column of a type that has no cells, such as a map. Using it is an error.
  virtual bool IsReadable(size_t /*column*/) const { return true; }
  // Whether a column's own type makes its values categories, even if they are numbers.
  virtual bool IsCategorical(size_t /*column*/) const { return false; }
  // The type that a copy of a column should have, as Arrow's C interface writes it. "u" is text.
  virtual std::string ArrowFormat(size_t /*column*/) const { return "u"; }

  // JSON rows may leave keys out, so one that the first rows lack may yet come. This makes `name` a
  // column if it is `optional`, or if a slow pipe has given few rows so far.
  virtual void Expect(const std::string& /*name*/, bool /*optional*/) {}
  // The first column that appeared too late to be one of columns().
  virtual std::string late_column() const { return ""; }

  // Only the columns that are read as numbers can settle the decimal mark: in another, "1,2" may be
  // a list and "1.2" a version.
  virtual void ReadAsNumbers(size_t /*column*/) {}
  virtual DecimalMark decimal_mark() const { return DecimalMark::kLikelyPoint; }
  // The mark, if a model should remember it: the user gave it, or it is not the one to be presumed.
  virtual std::optional<DecimalMark> notable_mark() const { return std::nullopt; }
  // Rows may be copied from one file to another of the same layout. Empty if they cannot be copied.
  virtual std::string layout() const { return ""; }
  // Of CSV, or else 0.
  virtual char separator() const { return 0; }
  // What the first rows show of the order of a column's dates.
  virtual DateOrderEvidence FirstDates(size_t /*column*/) const { return {}; }

  // The lines that were passed over so far, other than blank ones.
  virtual std::vector<std::string> Notes() const { return {}; }
};

using OpenedSource = absl::StatusOr<std::unique_ptr<TableSource>>;

// One file of a table.
struct TablePart {
  std::string path;
  // The columns and values that its folders' names give it, as in year=2024/part-0.parquet.
  std::vector<std::pair<std::string, std::string>> partition;
};

// The Parquet files in a folder and below it, in order; none if it is no folder of Parquet.
std::vector<TablePart> ParquetParts(const std::string& folder);

// Those, or else the files of a folder that holds only .jsonl, as in a server's log of rows.
std::vector<TablePart> TableParts(const std::string& folder);

// Fails if `parts` belong to a table whose log says which of its files are live.
absl::Status RefuseVersionedTable(const std::vector<TablePart>& parts);

// Opens a file, or standard input for "-", in the format that its first bytes show.
OpenedSource OpenTable(const TablePart& part, const SourceOptions& options);

// The formats. Each has a file of its own, and a line in formats.cc.
OpenedSource OpenText(std::unique_ptr<ByteStream> stream, const SourceOptions& options);
OpenedSource OpenNpy(std::unique_ptr<ByteStream> stream, const SourceOptions& options);

// Why a folder will not do as a table, and what to give instead.
absl::Status FolderIsNoTable(const std::string& folder);

}  // namespace farpoint
