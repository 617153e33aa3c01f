#include <csv.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "model/io/table_format.h"
#include "model/table/column_index.h"
#include "model/table/text.h"

namespace farpoint {
namespace {

constexpr size_t kMaxLinesAboveHeader = 100;
constexpr size_t kMaxLinesInRow = 1000;
constexpr char kNoSeparator = '\n';
constexpr const char* kNotUtf8 = "the text is not UTF-8; save the table as CSV in UTF-8";
constexpr const char* kHoldsNul = "the text holds a NUL byte; save the table as CSV in UTF-8";

// Splits lines into cells. A cell in quotes may go on over several lines.
class Splitter {
 public:
  Splitter() {
    csv_init(&parser_, 0);
    csv_set_blk_size(&parser_, 1 << 16);
  }
  Splitter(const Splitter&) = delete;
  ~Splitter() { csv_free(&parser_); }

  // A row of several lines must have from `fewest` to `most` cells. Otherwise its first line is a
  // bad row by itself, so that a stray quote does not swallow the rows below it.
  absl::StatusOr<Step> Next(LineReader& lines, char separator, bool wait, size_t fewest,
                            size_t most, Record& record) {
    const LineReader::Position start = lines.position();
    std::string_view line;
    FARPOINT_ASSIGN_OR_RETURN(Step step, lines.Next(wait, line));
    if (step != Step::kGot) return step;
    record.line = start.line;
    record.cells.clear();
    record.error.clear();
    if (line.starts_with("\ufeff")) line.remove_prefix(3);
    if (!IsUtf8(line) || line.find('\0') != std::string_view::npos) {
      record.error = IsUtf8(line) ? kHoldsNul : kNotUtf8;
      return step;
    }
    if (line.find('"') == std::string_view::npos) {
      for (size_t begin = 0; begin <= line.size() && record.cells.size() <= kMaxColumns;) {
        const size_t end = std::min(line.find(separator, begin), line.size());
        record.cells.push_back(Trim(line.substr(begin, end - begin)));
        begin = end + 1;
      }
      return step;
    }

    Restart(separator, 0);
    Feed(line);
    if (!closed_) {
      const LineReader::Position second = lines.position();
      Restart(separator, CSV_STRICT);
      for (size_t count = 1; Feed(line) && !closed_ && count < kMaxLinesInRow; ++count) {
        if (ends_.size() > most || text_.size() > kMaxLineBytes) break;
        FARPOINT_ASSIGN_OR_RETURN(step, lines.Next(wait, line));
        if (step != Step::kGot || !IsUtf8(line)) break;
        if (lines.position().offset - start.offset > kMaxLineBytes) break;
      }
      if (step == Step::kPending) {
        lines.Rewind(start);
        return step;
      }
      if (!closed_ || ends_.size() < fewest || ends_.size() > most) {
        lines.Rewind(second);
        record.error = "a quote opens a cell, but none closes it";
        return Step::kGot;
      }
    }
    for (size_t i = 0, begin = 0; i < ends_.size(); begin = ends_[i++]) {
      record.cells.push_back(Trim(std::string_view{text_}.substr(begin, ends_[i] - begin)));
    }
    return Step::kGot;
  }

 private:
  void Restart(char separator, unsigned char options) {
    csv_fini(&parser_, nullptr, nullptr, nullptr);
    csv_set_opts(&parser_, options);
    csv_set_delim(&parser_, separator == kNoSeparator ? '\0' : separator);
    text_.clear();
    ends_.clear();
    closed_ = false;
  }

  bool Feed(std::string_view line) {
    const auto on_cell = [](void* text, size_t size, void* data) {
      Splitter& self = *static_cast<Splitter*>(data);
      self.text_.append(static_cast<const char*>(text), size);
      self.ends_.push_back(self.text_.size());
    };
    const auto on_row = [](int, void* data) { static_cast<Splitter*>(data)->closed_ = true; };
    return csv_parse(&parser_, line.data(), line.size(), on_cell, on_row, this) == line.size() &&
           csv_parse(&parser_, "\n", 1, on_cell, on_row, this) == 1;
  }

  csv_parser parser_;
  std::string text_;          // The cells, end to end.
  std::vector<size_t> ends_;  // Where each ends.
  bool closed_ = false;
};

bool IsBlank(std::string_view cell) { return cell.empty(); }

bool IsRule(std::string_view cell) {
  return cell.empty() || (cell.size() > 2 && cell.find_first_not_of("-=_") == cell.npos);
}

bool HasLetter(std::string_view cell) {
  return std::ranges::any_of(cell, [](char c) { return absl::ascii_isalpha(c) || (c & 0x80); });
}

// As in "(kg)" or "[%]", but not the negative "(1.5)".
bool IsUnit(std::string_view cell) {
  return cell.empty() || (cell.starts_with('[') && cell.ends_with(']')) ||
         (cell.starts_with('(') && cell.ends_with(')') &&
          ParseNumber(cell, DecimalMark::kPoint).kind == ParsedNumber::Kind::kOther);
}

// Database shells end with "(600 rows)" or "(600 rows affected)".
bool IsRowCount(std::string_view cell) {
  return cell.starts_with('(') && cell.ends_with(')') && cell.find(" row") != cell.npos;
}

class CsvFormat : public TableFormat {
 public:
  absl::Status FindHeader(LineReader& lines, const HeaderHint& hint);

  absl::StatusOr<Step> Next(LineReader& lines, bool wait, bool sampling, Record& record) override {
    do {
      if (!sampling) lines.Release();
      FARPOINT_ASSIGN_OR_RETURN(
          const Step step,
          splitter_.Next(lines, separator, wait, columns.size(), slots_ + 1, record));
      if (step != Step::kGot) return step;
      empty_above_ +=
          !sampling && record.cells.size() > 1 && std::ranges::all_of(record.cells, IsBlank);
    } while (record.error.empty() && IsDecoration(record));
    empty_rows += std::exchange(empty_above_, 0);

    std::vector<std::string_view>& cells = record.cells;
    if (record.error.empty() &&
        (cells.size() < columns.size() ||
         (cells.size() > slots_ &&
          !std::all_of(cells.begin() + columns.size(), cells.end(), IsBlank)))) {
      record.error = absl::StrCat("the row has ", Count(cells.size(), "cell"),
                                  " where the header has ", slots_);
      if (cells.size() > slots_) {
        record.error += "; put quotes around a cell that holds a separator";
        if (record.line == line_below_header_) record.error += ", or name every column";
      }
    }
    cells.resize(columns.size());
    return Step::kGot;
  }

 private:
  // A blank row, a rule, a comment or count, the units under the header, or the header again.
  bool IsDecoration(const Record& record) const {
    const std::vector<std::string_view>& cells = record.cells;
    return std::ranges::all_of(cells, IsRule) ||
           ((IsRemark(cells[0]) || IsRowCount(cells[0])) && cells.size() < columns.size()) ||
           (record.line == line_below_header_ && std::ranges::all_of(cells, IsUnit)) ||
           (cells.size() == slots_ && std::equal(columns.begin(), columns.end(), cells.begin()));
  }

  Splitter splitter_;
  size_t slots_ = 0;  // The header's cells, with any empty ones after the last column.
  size_t line_below_header_ = 0;
  size_t empty_above_ = 0;  // Rows of empty cells since the last other row.
};

// The header is the line, under any separator, with the most of the hinted names; then with its
// last word furthest right, which tells it from a title; then the first.
absl::Status CsvFormat::FindHeader(LineReader& lines, const HeaderHint& hint) {
  std::tuple<size_t, size_t> best;
  LineReader::Position below_header;
  absl::Status not_text;
  Record record;
  bool searching = true;
  for (size_t tried = 0; searching && tried <= kMaxLinesAboveHeader;) {
    const LineReader::Position start = lines.position();
    if (start.offset > kMaxLineBytes) break;
    for (const char candidate : {',', ';', '\t', '|'}) {
      lines.Rewind(start);
      FARPOINT_ASSIGN_OR_RETURN(const Step step,
                                splitter_.Next(lines, candidate, true, 0, kMaxColumns, record));
      if (step == Step::kEnd) break;
      if (record.error == kNotUtf8 || record.error == kHoldsNul) {
        not_text.Update(Invalid(lines.Place(record.line), ": ", record.error));
      }
      if (record.cells.size() > kMaxColumns) {
        return Invalid(lines.Place(record.line), ": the table has more than the limit of ",
                       kMaxColumns, " columns");
      }
      if (std::ranges::all_of(record.cells, IsBlank)) continue;
      const std::vector<std::string> cells(record.cells.begin(), record.cells.end());
      const ColumnIndex index(cells);
      const std::tuple<size_t, size_t> score(
          std::ranges::count_if(hint.names,
                                [&](const auto& name) { return !index.Candidates(name).empty(); }),
          cells.rend() - std::find_if(cells.rbegin(), cells.rend(), HasLetter));
      if (columns.empty() || score > best) {
        best = score;
        columns = cells;
        separator = candidate;
        below_header = lines.position();
      }
    }
    lines.Rewind(start);
    std::string_view line;
    FARPOINT_ASSIGN_OR_RETURN(const Step step, lines.Next(true, line));
    tried += line.empty() ? 0 : 1;
    searching = step == Step::kGot && !(hint.complete && std::get<0>(best) == hint.names.size());
  }

  if (std::get<0>(best) < hint.names.size()) FARPOINT_RETURN_IF_ERROR(not_text);
  if (columns.empty()) return Invalid(lines.name(), " is empty");
  if (std::get<0>(best) == 0 && std::get<1>(best) == 0) {
    return Invalid(lines.name(), " has no header; add a first line that names the columns, with ",
                   QuoteList(hint.names), " among them");
  }
  slots_ = columns.size();
  if (slots_ == 1) separator = kNoSeparator;
  while (columns.back().empty()) columns.pop_back();
  lines.Rewind(below_header);
  line_below_header_ = below_header.line;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<TableFormat>> OpenCsv(LineReader& lines, const HeaderHint& hint) {
  auto format = std::make_unique<CsvFormat>();
  FARPOINT_RETURN_IF_ERROR(format->FindHeader(lines, hint));
  return format;
}

}  // namespace farpoint
