#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/io/table_format.h"
#include "model/table/text.h"

namespace farpoint {

// The first rows show a table's decimal mark and, in JSON, its columns.
inline constexpr size_t kSampleRows = 1000;

// Streams the rows of a CSV or JSON Lines table as text, in constant memory.
class TableReader {
 public:
  struct Options {
    HeaderHint header;
    std::optional<DecimalMark> decimal;
    bool live = false;  // Never wait for later rows, so as to answer a slow pipe.
  };

  // "-" is standard input.
  static absl::StatusOr<TableReader> Open(const std::string& path, const Options& options);

  const std::string& name() const { return lines_.name(); }
  std::string Place(size_t line) const { return lines_.Place(line); }
  const std::vector<std::string>& columns() const { return format_->columns; }
  const std::string& late_column() const { return format_->late_column; }
  bool is_json() const { return format_->separator == 0; }

  // Only the columns that are read as numbers can settle the decimal mark: in another, "1,2" may be
  // a list and "1.2" a version.
  void ReadAsNumbers(size_t column);
  DecimalMark decimal_mark() const;

  // JSON rows may leave keys out, so one that the sample lacks may yet come. This makes `name` a
  // column if it is `optional`, or if a slow pipe cut the sample short.
  void Expect(const std::string& name, bool optional);

  // A fault of one row is that record's error; only a fault of the stream fails the call. Unless
  // the reader is live, it passes over a last row of totals.
  absl::StatusOr<Step> Next(bool wait, Record& record);

  // The rows that were passed over so far, if the user may miss them.
  std::vector<std::string> Notes() const;

 private:
  // The marks seen in numbers that read only one way.
  enum Marks { kNone = 0, kPoint = 1, kComma = 2 };
  struct Column {
    int marks = kNone;
    bool numeric = false;
  };

  TableReader(LineReader lines, const Options& options)
      : lines_(std::move(lines)), live_(options.live), given_mark_(options.decimal) {}
  absl::Status ChooseFormat(const HeaderHint& hint);
  absl::Status Sample();
  void WeighMarks(const Record& record);
  Step SkipIfLast(Record& total);

  LineReader lines_;
  bool live_;
  std::unique_ptr<TableFormat> format_;
  bool sample_cut_short_ = false;
  std::optional<DecimalMark> given_mark_;
  std::vector<Column> seen_;
  int all_marks_ = kNone, numeric_marks_ = kNone;
  std::vector<std::string> first_total_;  // The cells of the first row that began with "Total".
  size_t skipped_total_line_ = 0;
};

}  // namespace farpoint
