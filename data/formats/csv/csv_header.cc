#include "data/formats/csv/csv_header.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/option_name.h"
#include "data/table/column_index.h"
#include "data/table/text.h"
#include "data/table/vectors.h"

namespace farpoint {
namespace {

constexpr size_t kMaxLinesAboveHeader = 100;

bool IsWord(const std::string& cell) {
  const auto is_letter = [](char c) { return absl::ascii_isalpha(c) || (c & 0x80); };
  return std::ranges::any_of(cell, is_letter) && !IsNumber(cell);
}

size_t CountAmong(const std::vector<std::string>& names, const std::vector<std::string>& cells) {
  if (names.empty()) return 0;
  const ColumnIndex index(cells);
  return std::ranges::count_if(names, [&](auto& name) {
    return !index.Candidates(name).empty() || !index.Candidates(VectorName(name)).empty();
  });
}

// A line, split by one separator.
struct Candidate {
  Candidate(const CsvRow& row, char separator, const HeaderHint& hint)
      : header{{}, separator, row.line, 0, row.begins_with_quote}, extent(row.extent()) {
    std::vector<std::string>& cells = header.cells;
    for (const std::string_view cell : row.cells) cells.emplace_back(Trim(cell));
    hinted = CountAmong(hint.names, cells);
    last_word = cells.rend() - std::find_if(cells.rbegin(), cells.rend(), IsWord);
  }

  // Whether `row`, split by this separator, looks like data under this header.
  bool Heads(const CsvRow& row) const {
    const size_t spare = extent > 1 ? 1 : 0;  // For a last separator, or R's row names.
    return row.cells.size() >= extent && row.cells.size() <= header.cells.size() + spare &&
           row.extent() <= extent + spare && std::ranges::any_of(row.cells, IsNumber);
  }

  // The header has the most of the hinted names, and then its last word furthest right, which tells
  // it from a title. But a row does not replace the header above it, and nor does a second header.
  bool Replaces(const Candidate& above, bool is_its_row) const {
    if (header.line == above.header.line) {
      return std::tie(hinted, last_word, extent) >
             std::tie(above.hinted, above.last_word, above.extent);
    }
    // A comment may be as wide as the header below it. With a row below, it is NumPy's header.
    const bool below_comment = above.rows == 0 && above.header.cells[0].starts_with("# ");
    const bool better = hinted != above.hinted
                            ? hinted > above.hinted
                            : !is_its_row && last_word + below_comment > above.last_word;
    if (!better) return false;
    return above.rows == 0 || 2 * CountAmong(above.header.cells, header.cells) <= above.extent;
  }

  CsvHeader header;
  size_t extent, hinted, last_word;
  size_t rows = 0;  // Those below it that it heads.
  LineReader::Position below;
};

// A header may have numbers for names, but then in a series: 0, 1, 2, or years, or wavelengths.
bool LooksLikeData(const std::vector<std::string>& cells) {
  std::vector<double> numbers;
  for (const std::string& cell : cells) {
    if (IsNumber(cell)) numbers.push_back(ParseNumber(cell, DecimalMark::kPoint).value);
  }
  const bool has_words = std::ranges::any_of(cells, IsWord);
  if (numbers.size() < 2) return !numbers.empty() || !has_words;
  const auto gap =
      std::ranges::adjacent_find(numbers, [](double a, double b) { return b != a + 1; });
  if (gap == numbers.end()) return !has_words && numbers[0] != 0;
  return numbers.size() < 8 ||
         (std::ranges::adjacent_find(numbers, std::greater_equal()) != numbers.end() &&
          std::ranges::adjacent_find(numbers, std::less_equal()) != numbers.end());
}

absl::Status NoHeader(const LineReader& lines, const CsvHeader& best, const HeaderHint& hint) {
  return Invalid(
      lines.name(), " has no header, it seems: line ", best.line, " holds ", QuoteList(best.cells),
      "; add a first line that names the columns",
      hint.names.empty()
          ? absl::StrCat(", or give ", OptionName("features"), " if these are their names")
          : absl::StrCat(", with ", QuoteList(hint.names), " among them"));
}

}  // namespace

bool IsNumber(std::string_view cell) {
  return ParseNumber(Trim(cell), DecimalMark::kPoint).kind == ParsedNumber::Kind::kNumber;
}

absl::StatusOr<CsvHeader> FindHeader(LineReader& lines, const HeaderHint& hint) {
  CsvSplitter splitter;
  CsvRow row;
  std::optional<Candidate> best;
  absl::Status not_text;
  for (size_t tried = 0; tried <= kMaxLinesAboveHeader;) {
    const LineReader::Position start = lines.position();
    if (start.offset > kMaxLineBytes) break;
    bool is_row = false;
    if (best) {
      FARPOINT_ASSIGN_OR_RETURN(
          const Step step, splitter.Next(lines, best->header.separator, true, 0, kMaxColumns, row));
      is_row = step == Step::kGot && best->Heads(row);
      best->rows += is_row;
    }
    for (const char separator : {',', ';', '\t', '|'}) {
      lines.Rewind(start);
      FARPOINT_ASSIGN_OR_RETURN(const Step step,
                                splitter.Next(lines, separator, true, 0, kMaxColumns, row));
      if (step == Step::kEnd) break;
      if (!row.is_text) not_text.Update(Invalid(lines.Place(row.line), ": ", row.error));
      if (row.cells.size() > kMaxColumns) {
        return Invalid(lines.Place(row.line), ": the table has more than the limit of ",
                       kMaxColumns, " columns");
      }
      if (row.extent() == 0) continue;
      Candidate candidate(row, separator, hint);
      if (best && !candidate.Replaces(*best, is_row)) continue;
      candidate.header.lines_above = tried;
      candidate.below = lines.position();
      best = std::move(candidate);
    }
    lines.Rewind(start);
    std::string_view line;
    FARPOINT_ASSIGN_OR_RETURN(const Step step, lines.Next(true, line));
    tried += Trim(line).empty() ? 0 : 1;
    if (step == Step::kEnd || (hint.complete && best && best->hinted == hint.names.size())) break;
  }

  // Unless the header has the expected names, a line that could not be read may have been it.
  const bool confirmed = best && best->hinted >= std::max<size_t>(1, hint.names.size());
  if (!confirmed && (!best || !hint.names.empty() || best->header.lines_above > 0)) {
    FARPOINT_RETURN_IF_ERROR(not_text);
  }
  if (!best) return Invalid(lines.name(), " is empty");
  if (best->hinted == 0 && LooksLikeData(best->header.cells)) {
    return NoHeader(lines, best->header, hint);
  }
  if (best->header.cells.size() == 1) best->header.separator = kNoSeparator;
  lines.Rewind(best->below);
  return std::move(best->header);
}

}  // namespace farpoint
