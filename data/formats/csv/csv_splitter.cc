#include "data/formats/csv/csv_splitter.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "data/table/text.h"

namespace farpoint {
namespace {

constexpr size_t kMaxLinesInRow = 1000;

// Why a line cannot be split, if it cannot.
std::string FaultOf(std::string_view line) {
  if (line.size() > kMaxLineBytes) return LineTooLong();
  if (!IsUtf8(line)) return "the text is not UTF-8; save the table as CSV in UTF-8";
  if (line.find('\0') == std::string_view::npos) return "";
  return "the text holds a NUL byte; save the table as CSV in UTF-8";
}

std::string_view Unguarded(std::string_view cell) {
  return cell.starts_with('\'') && IsFormula(cell) ? cell.substr(1) : cell;
}

// For each cell of a line, with its quotes ignored, whether it is a number.
std::vector<bool> NumberPattern(std::string_view line, char separator) {
  std::vector<bool> pattern;
  for (const absl::string_view cell :
       absl::StrSplit(absl::string_view(line.data(), line.size()), separator)) {
    const std::string bare = absl::StrReplaceAll(cell, {{"\"", ""}});
    pattern.push_back(ParseNumber(Trim(bare), DecimalMark::kPoint).kind ==
                      ParsedNumber::Kind::kNumber);
  }
  return pattern;
}

// Whether a line that seems to be inside a quoted cell is a row like the one that opened the quote:
// it has a row's cells, and a number where that has one. Without numbers, it takes three cells.
bool IsLikeRow(const std::vector<bool>& line, const std::vector<bool>& first, size_t fewest,
               size_t most) {
  if (fewest == 0 || line.size() < fewest || line.size() > most) return false;
  for (size_t i = 0; i < std::min(line.size(), first.size()); ++i) {
    if (line[i] && first[i]) return true;
  }
  return fewest >= 3 && first.size() >= fewest &&
         std::ranges::count(first, true) + std::ranges::count(line, true) == 0;
}

}  // namespace

size_t CsvRow::extent() const {
  size_t count = cells.size();
  while (count > 0 && Trim(cells[count - 1]).empty()) --count;
  return count;
}

CsvSplitter::CsvSplitter() {
  csv_init(&parser_, 0);
  csv_set_blk_size(&parser_, 1 << 16);
}

absl::StatusOr<Step> CsvSplitter::Next(LineReader& lines, char separator, bool wait, size_t fewest,
                                       size_t most, CsvRow& row) {
  const LineReader::Position start = lines.position();
  std::string_view line;
  FARPOINT_ASSIGN_OR_RETURN(Step step, lines.Next(wait, line));
  if (step != Step::kGot) return step;
  row.line = start.line;
  row.cells.clear();
  row.error = FaultOf(line);
  row.is_text = row.error.empty();
  if (line.starts_with("\ufeff")) line.remove_prefix(3);
  row.begins_with_quote = line.starts_with('"');
  if (!row.is_text) return step;
  if (line.find('"') == std::string_view::npos) {
    for (size_t begin = 0; begin <= line.size() && row.cells.size() <= kMaxColumns;) {
      const size_t end = std::min(line.find(separator, begin), line.size());
      row.cells.push_back(Unguarded(Trim(line.substr(begin, end - begin))));
      begin = end + 1;
    }
    return step;
  }

  Restart(separator, 0);
  Feed(line);
  if (!closed_) {
    const LineReader::Position second = lines.position();
    const std::vector<bool> first = NumberPattern(line, separator);
    int rows_over_text = 0;  // Of the later lines, those like rows less the others.
    Restart(separator, CSV_STRICT);
    for (size_t count = 1; Feed(line) && !closed_ && count < kMaxLinesInRow; ++count) {
      if (ends_.size() > most || text_.size() > kMaxLineBytes) break;
      FARPOINT_ASSIGN_OR_RETURN(step, lines.Next(wait, line));
      if (step != Step::kGot || !IsUtf8(line)) break;
      if (lines.position().offset - start.offset > kMaxLineBytes) break;
      if (line.empty()) continue;
      // Cells in quotes of their own show a writer that quotes with care.
      const bool like_row = std::ranges::count(line, '"') <= 1 &&
                            IsLikeRow(NumberPattern(line, separator), first, fewest, most);
      rows_over_text += like_row ? 1 : -1;
    }
    if (step == Step::kPending) {
      lines.Rewind(start);
      return step;
    }
    if (!closed_ || ends_.size() < fewest || ends_.size() > most || rows_over_text > 0) {
      lines.Rewind(second);
      row.error = "a quote opens a cell, but none closes it in this row";
      return Step::kGot;
    }
  }
  for (size_t i = 0, begin = 0; i < ends_.size(); begin = ends_[i++]) {
    row.cells.push_back(Unguarded(std::string_view{text_}.substr(begin, ends_[i] - begin)));
  }
  return Step::kGot;
}

void CsvSplitter::Restart(char separator, unsigned char options) {
  csv_fini(&parser_, nullptr, nullptr, nullptr);
  csv_set_opts(&parser_, options);
  csv_set_delim(&parser_, separator == kNoSeparator ? '\0' : separator);
  text_.clear();
  ends_.clear();
  closed_ = false;
}

bool CsvSplitter::Feed(std::string_view line) {
  const auto on_cell = [](void* text, size_t size, void* data) {
    CsvSplitter& self = *static_cast<CsvSplitter*>(data);
    self.text_.append(static_cast<const char*>(text), size);
    self.ends_.push_back(self.text_.size());
  };
  const auto on_row = [](int, void* data) { static_cast<CsvSplitter*>(data)->closed_ = true; };
  return csv_parse(&parser_, line.data(), line.size(), on_cell, on_row, this) == line.size() &&
         csv_parse(&parser_, "\n", 1, on_cell, on_row, this) == 1;
}

}  // namespace farpoint
