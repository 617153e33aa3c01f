// Streams the rows of a CSV or JSON Lines table, in constant memory.
#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "data/read/decimal_evidence.h"
#include "data/read/text_format.h"
#include "data/table/feature_parser.h"
#include "data/table/timestamp.h"

namespace farpoint {
namespace {

// The first rows show a table's decimal mark, the order of its dates and, in JSON, its columns.
constexpr size_t kSampleRows = 1000;

bool IsTotal(const Record& record) {
  const auto first = std::ranges::find_if(record.cells, [](auto& c) { return !c.text.empty(); });
  if (first == record.cells.end() || first->text.size() > 12) return false;
  std::string word = FoldCase(Trim(first->text));
  if (word.ends_with(':')) word.pop_back();
  return word == "total" || word == "totals" || word == "grand total" || word == "sum";
}

std::string Describe(SkippedLineKind kind, TextFormat::Tally tally) {
  const std::string lines = Count(tally.count, "line");
  const std::string where =
      absl::StrCat(tally.count > 1 ? " (the first is line " : " (line ", tally.first_line, ")");
  switch (kind) {
    case SkippedLineKind::kAboveHeader:
      return absl::StrCat("skipped ", lines, " above the header, which is line ", tally.first_line);
    case SkippedLineKind::kEmptyRow:
      return absl::StrCat("skipped ", Count(tally.count, "row"), " of empty cells");
    case SkippedLineKind::kComment:
      return absl::StrCat("skipped ", Count(tally.count, "comment"), where);
    case SkippedLineKind::kDecoration:
      return absl::StrCat("skipped ", lines, " of dashes, units or counts", where);
    case SkippedLineKind::kHeaderAgain:
      return absl::StrCat("skipped ", Count(tally.count, "later header"), where);
    case SkippedLineKind::kHashedRow:
      return absl::StrCat("read ", lines, " beginning with # as data", where,
                          "; a comment has a space after its #");
  }
  return "";
}

// By its first tag, since a header may have names such as <DATE>.
bool IsMarkup(std::string_view line) {
  constexpr std::array kTags = {"<!",     "<?xml", "<html",  "<head>", "<body",
                                "<table", "<div",  "<style", "<meta"};
  return std::ranges::any_of(kTags, [&](const char* tag) {
    return absl::StartsWithIgnoreCase({line.data(), line.size()}, tag);
  });
}

absl::StatusOr<std::unique_ptr<TextFormat>> ChooseFormat(LineReader& lines,
                                                         const SourceOptions& options) {
  for (LineReader::Position start; start.offset <= kMaxLineBytes; start = lines.position()) {
    std::string_view line;
    FARPOINT_ASSIGN_OR_RETURN(const Step step, lines.Next(true, line, true));
    if (step == Step::kEnd) break;
    line = Trim(line);
    if (line.empty() || IsRemark(line)) continue;
    if (IsMarkup(line)) {
      return Invalid(lines.name(),
                     " is HTML or XML, not a table of text; open it in a spreadsheet and save it "
                     "as CSV, or if it is a web page, download the raw file");
    }
    const bool array = line == "[" || (line[0] == '[' && Trim(line.substr(1)).starts_with('{'));
    if (!array && line[0] != '{') break;
    std::unique_ptr<TextFormat> format = OpenJson(array || line == "{");
    lines.Rewind({});
    return format;
  }
  lines.Rewind({});
  return OpenCsv(lines, options);
}

class TextSource : public TableSource {
 public:
  TextSource(LineReader lines, std::unique_ptr<TextFormat> format, const SourceOptions& options)
      : lines_(std::move(lines)),
        format_(std::move(format)),
        origin_{lines_.name()},
        live_(options.live),
        verbatim_(options.verbatim),
        marks_(format_->separator, options) {}

  absl::Status Sample(const HeaderHint& hint) {
    const LineReader::Position start = lines_.position();
    Record record;
    absl::Status first_error;
    for (size_t row = 0; row < kSampleRows; ++row) {
      if (lines_.position().offset - start.offset > kMaxLineBytes) break;
      const absl::StatusOr<Step> step = format_->Next(lines_, !live_ || row == 0, true, record);
      if (!step.ok() && (row == 0 || columns().size() > kMaxColumns)) return step.status();
      // A later fault of the stream comes again, once the rows before it have been read.
      sample_cut_short_ = step.ok() && *step == Step::kPending;
      if (step.ok() && *step == Step::kEnd && row == 1 && IsTableInOneObject(hint, first_error)) {
        return Invalid(
            origin_.name,
            " holds one JSON object of columns, as pandas' to_json writes by default, and not an "
            "object for each row; write it with to_json(orient=\"records\", lines=True)");
      }
      if (!step.ok() || *step != Step::kGot) break;
      marks_.Weigh(record);
      WeighDates(record);
      if (row == 0 && !record.error.empty()) {
        first_error = Invalid(origin_.Place(record.line), ": ", record.error);
      }
    }
    lines_.Rewind(start);
    format_->EndSample();
    return columns().empty() && !sample_cut_short_ ? first_error : absl::OkStatus();
  }

  // Unless the source is live, it passes over a last row of totals.
  absl::StatusOr<Step> Next(bool wait, Record& record) override {
    FARPOINT_ASSIGN_OR_RETURN(const Step step, format_->Next(lines_, wait, false, record));
    if (verbatim_ && step != Step::kPending) FARPOINT_RETURN_IF_ERROR(Copy(step, record));
    if (step != Step::kGot) return step;
    if (!live_ && format_->separator != 0 && first_total_.empty() && IsTotal(record) &&
        IsLast(record)) {
      skipped_total_line_ = record.line;
      return format_->Next(lines_, true, false, record);
    }
    if (format_->separator == 0) {  // In JSON, quoted numbers may have either mark.
      if (!marks_.shown()) marks_.Weigh(record);
    } else if (const std::optional<size_t> column = marks_.FindContrary(record)) {
      record.error = absl::StrCat(
          "column ", Quote(columns()[*column]), " holds ", Quote(record.cells[*column].text),
          ", but the rows above it were read with the other decimal mark; correct it, or ",
          AskForDecimalMark());
    }
    return step;
  }

  const RowOrigins::Source& origin() const override { return origin_; }
  const std::vector<std::string>& columns() const override { return format_->columns; }
  void Expect(const std::string& name, bool optional) override {
    if (optional || sample_cut_short_) format_->Expect(name);
  }
  std::string late_column() const override { return format_->late_column; }
  void ReadAsNumbers(size_t column) override { marks_.ReadAsNumbers(column); }
  DecimalMark decimal_mark() const override { return marks_.mark(); }
  std::optional<DecimalMark> notable_mark() const override { return marks_.notable_mark(); }
  std::string layout() const override { return format_->layout(); }
  char separator() const override { return format_->separator; }
  DateOrderEvidence FirstDates(size_t column) const override {
    return column < dates_.size() ? dates_[column] : DateOrderEvidence();
  }

  std::vector<std::string> Notes() const override {
    std::vector<std::string> notes;
    for (const auto& [kind, tally] : format_->skipped) notes.push_back(Describe(kind, tally));
    if (skipped_total_line_ > 0) {
      notes.push_back(absl::StrCat("skipped the row of totals on line ", skipped_total_line_));
    }
    return notes;
  }

 private:
  // Of JSON with just one row: it is too large for a row, or it has nested values and none of the
  // expected columns.
  bool IsTableInOneObject(const HeaderHint& hint, const absl::Status& error) const {
    if (format_->separator != 0) return false;
    if (!error.ok()) return absl::StrContains(error.message(), "the limit of");
    const ColumnIndex index(columns());
    const auto found = [&](const std::string& name) { return !index.Candidates(name).empty(); };
    const auto nested = [](const std::string& name) { return absl::StrContains(name, '.'); };
    return 2 * std::ranges::count_if(columns(), nested) > std::ssize(columns()) &&
           std::ranges::none_of(hint.names, found);
  }

  absl::Status Copy(Step step, Record& record) {
    size_t start = 0;
    FARPOINT_RETURN_IF_ERROR(lines_.TakeCopy(copy_, start));
    // An array's bracket or comma may share a line with an object.
    if (separator() == 0 && layout() == kJsonLayout && copy_.find('{', start) != std::string::npos)
      start = copy_.find('{', start);
    if (step == Step::kEnd) start = copy_.size();
    record.before = std::string_view{copy_}.substr(0, start);
    record.bytes = std::string_view{copy_}.substr(start);
    return absl::OkStatus();
  }

  void WeighDates(const Record& record) {
    if (!record.error.empty()) return;
    dates_.resize(record.cells.size());
    for (size_t i = 0; i < record.cells.size(); ++i) {
      const std::string_view text = Trim(record.cells[i].text);
      const auto is_joint = [](char c) { return c == '/' || c == '.' || c == '-'; };
      if (text.starts_with('-') || std::ranges::count_if(text, is_joint) < 2) continue;
      if (const std::optional<Timestamp> time = ParseTimestamp(text)) dates_[i].Add(*time);
    }
  }

  // If the first row that begins with "Total" is also the last row, it is a spreadsheet's sums.
  bool IsLast(Record& total) {
    for (const Cell& cell : total.cells) first_total_.emplace_back(cell.text);
    for (size_t i = 0; i < total.cells.size(); ++i) total.cells[i].text = first_total_[i];
    const LineReader::Position below = lines_.position();
    Record next;
    const bool last = format_->Next(lines_, true, true, next).value_or(Step::kGot) == Step::kEnd;
    lines_.Rewind(below);
    return last;
  }

  LineReader lines_;
  std::unique_ptr<TextFormat> format_;
  RowOrigins::Source origin_;
  bool live_, verbatim_;
  std::string copy_;
  bool sample_cut_short_ = false;
  DecimalEvidence marks_;
  std::vector<DateOrderEvidence> dates_;
  std::vector<std::string> first_total_;  // The cells of the first row that began with "Total".
  size_t skipped_total_line_ = 0;
};

}  // namespace

OpenedSource OpenText(std::unique_ptr<ByteStream> stream, const SourceOptions& options) {
  LineReader lines(std::move(stream), options.verbatim);
  FARPOINT_ASSIGN_OR_RETURN(std::unique_ptr<TextFormat> format, ChooseFormat(lines, options));
  auto source = std::make_unique<TextSource>(std::move(lines), std::move(format), options);
  FARPOINT_RETURN_IF_ERROR(source->Sample(options.header));
  return source;
}

}  // namespace farpoint
