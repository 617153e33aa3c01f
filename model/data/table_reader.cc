#include "model/data/table_reader.h"

#include <algorithm>

namespace farpoint {

absl::StatusOr<TableReader> TableReader::Open(const std::string& path, const Options& options) {
  FARPOINT_ASSIGN_OR_RETURN(std::unique_ptr<ByteStream> stream, ByteStream::Open(path));
  TableReader reader{LineReader(std::move(stream))};
  reader.given_mark_ = options.decimal;
  FARPOINT_RETURN_IF_ERROR(reader.ChooseFormat(options.header));
  FARPOINT_RETURN_IF_ERROR(reader.Sample(options.live));
  return reader;
}

absl::Status TableReader::ChooseFormat(const HeaderHint& hint) {
  for (LineReader::Position start; start.offset <= kMaxLineBytes; start = lines_.position()) {
    std::string_view line;
    FARPOINT_ASSIGN_OR_RETURN(const Step step, lines_.Next(true, line, true));
    if (step == Step::kEnd) break;
    line = Trim(line);
    if (line.empty() || IsRemark(line)) continue;
    const bool array = line == "[" || (line[0] == '[' && Trim(line.substr(1)).starts_with('{'));
    if (!array && line[0] != '{') break;
    format_ = OpenJson(array || line == "{");
    lines_.Rewind(start);
    return absl::OkStatus();
  }
  lines_.Rewind({});
  FARPOINT_ASSIGN_OR_RETURN(format_, OpenCsv(lines_, hint));
  return absl::OkStatus();
}

absl::Status TableReader::Sample(bool live) {
  const LineReader::Position start = lines_.position();
  Record record;
  absl::Status first_error;
  for (size_t row = 0; row < kSampleRows; ++row) {
    if (lines_.position().offset - start.offset > kMaxLineBytes) break;
    const absl::StatusOr<Step> step = format_->Next(lines_, !live || row == 0, true, record);
    if (!step.ok() && (row == 0 || columns().size() > kMaxColumns)) return step.status();
    // A later fault of the stream comes again, once the rows before it have been read.
    sample_cut_short_ = step.ok() && *step == Step::kPending;
    if (!step.ok() || *step != Step::kGot) break;
    WeighMarks(record);
    if (row == 0 && !record.error.empty()) {
      first_error = Invalid(Place(record.line), ": ", record.error);
    }
  }
  lines_.Rewind(start);
  return columns().empty() && !sample_cut_short_ ? first_error : absl::OkStatus();
}

void TableReader::WeighMarks(const Record& record) {
  if (!record.error.empty()) return;
  for (const std::string_view cell : record.cells) {
    const size_t last = cell.find_last_of(".,");
    if (last == std::string_view::npos ||
        ParseNumber(cell, DecimalMark::kUnknown).kind != ParsedNumber::Kind::kNumber) {
      continue;
    }
    const bool groups = std::ranges::count(cell, cell[last]) > 1;  // As in 1,234,567.
    ((cell[last] == '.') != groups ? saw_point_ : saw_comma_) = true;
  }
}

DecimalMark TableReader::decimal_mark() const {
  if (is_json()) return saw_point_ && !saw_comma_ ? DecimalMark::kPoint : DecimalMark::kLikelyPoint;
  if (given_mark_) return *given_mark_;
  // Semicolons are how places with a decimal comma write CSV. Between commas, a cell such as "1,2"
  // may as well be a list, which is too little to make 1.234 a thousand.
  const char separator = format_->separator;
  if (saw_comma_ && !saw_point_) {
    return separator == ',' ? DecimalMark::kUnknown : DecimalMark::kComma;
  }
  if (saw_point_ && !saw_comma_) return DecimalMark::kPoint;
  return separator == ';' ? DecimalMark::kUnknown : DecimalMark::kLikelyPoint;
}

void TableReader::Expect(const std::string& name, bool optional) {
  if (optional || sample_cut_short_) format_->Expect(name);
}

absl::StatusOr<Step> TableReader::Next(bool wait, Record& record) {
  absl::StatusOr<Step> step = format_->Next(lines_, wait, false, record);
  if (!saw_point_ && !saw_comma_ && step.ok() && *step == Step::kGot) WeighMarks(record);
  return step;
}

}  // namespace farpoint
