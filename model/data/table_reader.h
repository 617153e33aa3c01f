#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/data/table_format.h"
#include "model/data/text.h"

namespace farpoint {

// The first rows show a table's decimal mark and, in JSON, its columns.
inline constexpr size_t kSampleRows = 1000;

// Streams the rows of a CSV or JSON Lines table as text, in constant memory.
class TableReader {
 public:
  struct Options {
    HeaderHint header;
    std::optional<DecimalMark> decimal;
    bool live = false;  // Sample only the rows that have arrived, so as to answer a slow pipe.
  };

  // "-" is standard input.
  static absl::StatusOr<TableReader> Open(const std::string& path, const Options& options);

  const std::string& name() const { return lines_.name(); }
  std::string Place(size_t line) const { return lines_.Place(line); }
  const std::vector<std::string>& columns() const { return format_->columns; }
  const std::string& late_column() const { return format_->late_column; }
  bool is_json() const { return format_->separator == 0; }
  DecimalMark decimal_mark() const;

  // JSON rows may leave keys out, so one that the sample lacks may yet come. This makes `name` a
  // column if it is `optional`, or if a slow pipe cut the sample short.
  void Expect(const std::string& name, bool optional);

  // A fault of one row is that record's error; only a fault of the stream fails the call.
  absl::StatusOr<Step> Next(bool wait, Record& record);

 private:
  explicit TableReader(LineReader lines) : lines_(std::move(lines)) {}
  absl::Status ChooseFormat(const HeaderHint& hint);
  absl::Status Sample(bool live);
  void WeighMarks(const Record& record);

  LineReader lines_;
  std::unique_ptr<TableFormat> format_;
  bool sample_cut_short_ = false;
  std::optional<DecimalMark> given_mark_;
  bool saw_point_ = false, saw_comma_ = false;  // In a number that reads only one way.
};

}  // namespace farpoint
