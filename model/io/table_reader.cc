#include "model/io/table_reader.h"

#include <algorithm>

namespace farpoint {
namespace {

bool IsTotal(const Record& record) {
  const auto first = std::ranges::find(record.cells, false, &std::string_view::empty);
  if (first == record.cells.end() || first->size() > 12) return false;
  std::string word = FoldCase(*first);
  if (word.ends_with(':')) word.pop_back();
  return word == "total" || word == "totals" || word == "grand total" || word == "sum";
}

}  // namespace

absl::StatusOr<TableReader> TableReader::Open(const std::string& path, const Options& options) {
  FARPOINT_ASSIGN_OR_RETURN(std::unique_ptr<ByteStream> stream, ByteStream::Open(path));
  TableReader reader(LineReader(std::move(stream)), options);
  FARPOINT_RETURN_IF_ERROR(reader.ChooseFormat(options.header));
  FARPOINT_RETURN_IF_ERROR(reader.Sample());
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

absl::Status TableReader::Sample() {
  const LineReader::Position start = lines_.position();
  Record record;
  absl::Status first_error;
  for (size_t row = 0; row < kSampleRows; ++row) {
    if (lines_.position().offset - start.offset > kMaxLineBytes) break;
    const absl::StatusOr<Step> step = format_->Next(lines_, !live_ || row == 0, true, record);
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
  seen_.resize(columns().size());
  for (size_t i = 0; i < record.cells.size(); ++i) {
    const std::string_view cell = record.cells[i];
    const size_t last = cell.find_last_of(".,");
    if (last == std::string_view::npos ||
        ParseNumber(cell, DecimalMark::kUnknown).kind != ParsedNumber::Kind::kNumber) {
      continue;
    }
    const bool groups = std::ranges::count(cell, cell[last]) > 1;  // As in 1,234,567.
    const Marks mark = (cell[last] == '.') != groups ? kPoint : kComma;
    seen_[i].marks |= mark;
    all_marks_ |= mark;
    if (seen_[i].numeric) numeric_marks_ |= mark;
  }
}

void TableReader::ReadAsNumbers(size_t column) {
  seen_.resize(columns().size());
  seen_[column].numeric = true;
  numeric_marks_ |= seen_[column].marks;
}

DecimalMark TableReader::decimal_mark() const {
  if (is_json()) return numeric_marks_ == kPoint ? DecimalMark::kPoint : DecimalMark::kLikelyPoint;
  if (given_mark_) return *given_mark_;
  // Semicolons are how places with a decimal comma write CSV. Other columns may confirm that custom
  // or cast doubt on it, but not overturn it.
  const char separator = format_->separator;
  const Marks custom = separator == ';' ? kComma : kPoint;
  if (numeric_marks_ == kNone && all_marks_ != kNone && all_marks_ != custom) {
    return DecimalMark::kUnknown;
  }
  const int marks = numeric_marks_ == kNone ? all_marks_ : numeric_marks_;
  // Between commas, a cell such as "1,2" is too little to make 1.234 a thousand.
  if (marks == kComma) return separator == ',' ? DecimalMark::kUnknown : DecimalMark::kComma;
  if (marks == kPoint) return DecimalMark::kPoint;
  return separator == ';' ? DecimalMark::kUnknown : DecimalMark::kLikelyPoint;
}

void TableReader::Expect(const std::string& name, bool optional) {
  if (optional || sample_cut_short_) format_->Expect(name);
}

absl::StatusOr<Step> TableReader::Next(bool wait, Record& record) {
  absl::StatusOr<Step> step = format_->Next(lines_, wait, false, record);
  if (!step.ok() || *step != Step::kGot) return step;
  if (numeric_marks_ == kNone) WeighMarks(record);
  return live_ || is_json() || !first_total_.empty() || !IsTotal(record) ? step
                                                                         : SkipIfLast(record);
}

// If the first row that begins with "Total" is also the last row, it is a spreadsheet's sums.
Step TableReader::SkipIfLast(Record& total) {
  first_total_.assign(total.cells.begin(), total.cells.end());
  total.cells.assign(first_total_.begin(), first_total_.end());
  const LineReader::Position below = lines_.position();
  Record next;
  if (format_->Next(lines_, true, true, next).value_or(Step::kGot) == Step::kEnd) {
    skipped_total_line_ = total.line;
    return Step::kEnd;
  }
  lines_.Rewind(below);
  return Step::kGot;
}

std::vector<std::string> TableReader::Notes() const {
  std::vector<std::string> notes;
  if (format_->empty_rows > 0) {
    notes.push_back(absl::StrCat("skipped ", Count(format_->empty_rows, "row"), " of empty cells"));
  }
  if (skipped_total_line_ > 0) {
    notes.push_back(absl::StrCat("skipped the row of totals on line ", skipped_total_line_));
  }
  return notes;
}

}  // namespace farpoint
