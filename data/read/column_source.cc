#include "data/read/column_source.h"

#include <algorithm>
#include <utility>

#include "base/option_name.h"

namespace farpoint {

ColumnSource::ColumnSource(std::string name, std::vector<SourceColumn> columns, size_t rows)
    : origin_{std::move(name), false},
      columns_(std::move(columns)),
      buffers_(columns_.size()),
      rows_(rows) {
  for (const SourceColumn& column : columns_) names_.push_back(column.name);
}

void ColumnSource::Use(size_t column) {
  if (std::ranges::count(used_, column) == 0) used_.push_back(column);
  if (columns_[column].refusal.empty()) return;
  refusal_.Update(Invalid(origin_.name, ": column ", Quote(names_[column]), " ",
                          columns_[column].refusal, "; leave it out, as with ",
                          OptionName("ignore"), " in training"));
}

DateOrderEvidence ColumnSource::FirstDates(size_t column) const {
  DateOrderEvidence evidence;
  CellBuffer buffer;
  for (size_t row = 0; row < rows_ && columns_[column].read; ++row) {
    const std::optional<Timestamp> time =
        ParseTimestamp(Trim(columns_[column].read(row, buffer).text));
    if (!time) continue;
    evidence.Add(*time);
    if (!evidence.matters()) break;  // As for ISO dates.
  }
  return evidence;
}

absl::StatusOr<Step> ColumnSource::Next(bool /*wait*/, Record& record) {
  if (!refusal_.ok()) return refusal_;
  if (row_ == rows_) {
    FARPOINT_ASSIGN_OR_RETURN(rows_, NextBatch(columns_));
    row_ = 0;
    if (rows_ == 0) return Step::kEnd;
  }
  record.line = ++line_;
  record.error.clear();
  record.cells.resize(columns_.size());
  for (const size_t column : used_) {
    CellBuffer& buffer = buffers_[column];
    record.cells[column] = columns_[column].read(row_, buffer);
    if (buffer.fault.empty()) continue;
    record.error = absl::StrCat("column ", Quote(names_[column]), " ", buffer.fault);
    buffer.fault.clear();
  }
  ++row_;
  return Step::kGot;
}

}  // namespace farpoint
