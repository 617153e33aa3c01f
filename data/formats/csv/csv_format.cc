// The rows of a CSV table. Every line below the header is blank, is a row, or is tallied as
// skipped.
#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "data/formats/csv/csv_header.h"
#include "data/read/text_format.h"
#include "data/table/column_index.h"
#include "data/table/text.h"

namespace farpoint {
namespace {

bool IsRule(std::string_view cell) {
  cell = Trim(cell);
  return cell.empty() || (cell.size() > 2 && cell.find_first_not_of("-=_") == cell.npos);
}

// As in "(kg)" or "[%]", but not the negative "(1.5)".
bool IsUnit(std::string_view cell) {
  cell = Trim(cell);
  return cell.empty() || (cell.starts_with('[') && cell.ends_with(']')) ||
         (cell.starts_with('(') && cell.ends_with(')') && !IsNumber(cell));
}

// Database shells end with "(600 rows)" or "(600 rows affected)".
bool IsRowCount(std::string_view cell) {
  return cell.starts_with('(') && cell.ends_with(')') && cell.find(" row") != cell.npos;
}

// Where the table's columns stand in the rows under one header.
struct Layout {
  explicit Layout(std::vector<std::string> header) : names(std::move(header)), slots(names.size()) {
    while (names.back().empty()) names.pop_back();
    positions.resize(names.size());
    std::iota(positions.begin(), positions.end(), 0);
  }

  std::vector<std::string> names;
  size_t slots;                   // The header's cells, with any empty ones after the last name.
  std::vector<size_t> positions;  // For each of the table's columns.
  std::string error;              // Every row's, if the header lacks one of them.
  bool has_rows = false;
  bool row_names = false;  // R writes a name before each row, and none above them in the header.
};

class CsvFormat : public TextFormat {
 public:
  explicit CsvFormat(const CsvHeader& header)
      : header_(header), layout_(header.cells), index_(layout_.names) {
    columns = layout_.names;
    separator = header.separator;
    numeric_names_ = std::ranges::any_of(columns, BeginsWithDigit);
    if (header.lines_above > 0)
      Note(SkippedLineKind::kAboveHeader, header.line, header.lines_above);
  }

  absl::StatusOr<Step> Next(LineReader& lines, bool wait, bool sampling, Record& record) override {
    while (true) {
      if (!sampling) lines.Release();
      FARPOINT_ASSIGN_OR_RETURN(
          const Step step,
          splitter_.Next(lines, separator, wait, layout_.names.size(), layout_.slots + 1, row_));
      if (step != Step::kGot) return step;
      if (!row_.error.empty()) break;
      if (row_.cells.size() == 1 && row_.extent() == 0 && columns.size() > 1) continue;
      const std::optional<SkippedLineKind> kind = Classify();
      if (kind && !sampling) Note(*kind, row_.line);
      if (!kind || kind == SkippedLineKind::kHashedRow) break;
    }
    if (row_.error.empty()) CheckWidth(sampling);
    layout_.has_rows = true;

    record.line = row_.line;
    record.error = row_.error.empty() ? layout_.error : row_.error;
    record.cells.resize(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      const size_t position = layout_.positions[i] + layout_.row_names;
      record.cells[i] = {position < row_.cells.size() ? row_.cells[position] : ""};
    }
    return Step::kGot;
  }

  std::string layout() const override {
    return "CSV: " + absl::StrJoin(layout_.names, std::string(1, separator));
  }

  void EndSample() override {
    layout_ = Layout(header_.cells);
    const auto usual = std::ranges::max_element(spares_, {}, [](auto& one) { return one.second; });
    usual_spare_ = usual == spares_.end() ? 0 : usual->first;
  }

 private:
  static bool BeginsWithDigit(std::string_view cell) {
    return !cell.empty() && absl::ascii_isdigit(cell[0]);
  }

  // Why row_ is not an ordinary row, if it is not. A later header becomes the layout.
  std::optional<SkippedLineKind> Classify() {
    const std::vector<std::string_view>& cells = row_.cells;
    const bool alone = cells.size() == 1 && columns.size() > 1;
    const bool short_row = cells.size() < layout_.names.size();
    if (row_.extent() == 0) {
      // In a table of one column, "" is how a gap is written.
      if (cells.size() == 1 && row_.begins_with_quote) return std::nullopt;
      return SkippedLineKind::kEmptyRow;
    }
    if (std::ranges::all_of(cells, IsRule)) {
      if (alone || !layout_.has_rows) return SkippedLineKind::kDecoration;
      row_.error = "the row holds only dashes";
      return std::nullopt;
    }
    if ((short_row && IsRowCount(cells[0])) ||
        (!layout_.has_rows && std::ranges::all_of(cells, IsUnit))) {
      return SkippedLineKind::kDecoration;
    }
    if (TakeHeader()) return SkippedLineKind::kHeaderAgain;
    if (!IsRemark(cells[0])) return std::nullopt;
    if (IsComment(alone)) return SkippedLineKind::kComment;
    const bool hashed = cells[0][0] == '#' && cells[0] != "#N/A" && !row_.begins_with_quote;
    return hashed ? std::optional(SkippedLineKind::kHashedRow) : std::nullopt;
  }

  // A comment has a space after its mark or, in a table with separators, has none and does not go
  // on with a digit. So "#102,1" is a row, and "# 102,1" is not. A spreadsheet may put it in
  // quotes.
  bool IsComment(bool alone) const {
    const std::string_view first = row_.cells[0];
    const std::string_view rest =
        first.substr(std::min(first.find_first_not_of("#/`"), first.size()));
    if (rest.empty()) return row_.extent() == 1;
    if (rest[0] != ' ') return alone && !BeginsWithDigit(rest);
    return !row_.begins_with_quote || (row_.extent() == 1 && columns.size() > 1);
  }

  // Whether row_ is a header, as where two exports were joined or a log gained a column: it has no
  // new number, and most of its cells or of the table's names are in both. If so, it is taken up.
  bool TakeHeader() {
    if (!numeric_names_ && std::ranges::any_of(row_.cells, BeginsWithDigit)) return false;
    const size_t extent = row_.extent(), fewer = std::min(extent, columns.size());
    size_t known = 0, words = 0;
    bool moved = extent != layout_.names.size();
    for (size_t i = 0; i < extent; ++i) {
      const std::string name(Trim(row_.cells[i]));
      const std::vector<size_t> found = index_.Candidates(name);
      const bool unnamed = name.empty() && std::ranges::count(columns, "") > 0;
      if (found.empty() && !unnamed && (name.empty() || IsNumber(name))) return false;
      known += !found.empty() || unnamed;
      const bool elsewhere = found.size() == 1 && layout_.positions[found[0]] != i;
      // Under the names 0, 1 and 2, a row may well hold 1, 0 and 2.
      const bool small_number = name.size() <= 2 && IsNumber(name);
      if (small_number && elsewhere) return false;
      words += !found.empty() && !small_number;
      moved |= elsewhere;
      if (2 * (known + extent - 1 - i) <= fewer) return false;  // Too few are left.
    }
    const bool is_header =
        moved ? words > 0 && (extent > 1 || columns.size() == 1) : known == extent;
    if (is_header) Adopt();
    return is_header;
  }

  void Adopt() {
    std::vector<std::string> cells;
    for (const std::string_view cell : row_.cells) cells.emplace_back(Trim(cell));
    layout_ = Layout(std::move(cells));
    const std::vector<std::string>& names = layout_.names;
    const ColumnIndex index(names);
    layout_.positions.assign(columns.size(), kMaxColumns + 1);
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::vector<size_t> found = index.Candidates(columns[i]);
      if (i < names.size() && names[i] == columns[i]) {
        layout_.positions[i] = i;
      } else if (found.size() == 1) {
        layout_.positions[i] = found[0];
      } else if (!columns[i].empty()) {
        layout_.error = absl::StrCat("the header on line ", row_.line, " lacks the column ",
                                     Quote(columns[i]), "; give each table a file of its own");
      }
    }
    for (const std::string& name : names) {
      if (late_column.empty() && index_.Candidates(name).empty()) late_column = name;
    }
  }

  // A row may end in spare separators only if most do. Among others, "100,9," is more likely a
  // decimal comma that has pushed a cell into the next column.
  void CheckWidth(bool sampling) {
    const size_t count = row_.cells.size(), named = layout_.names.size();
    if (!layout_.has_rows) {
      layout_.row_names = header_.begins_with_quote && row_.begins_with_quote &&
                          row_.extent() == layout_.slots + 1 && count == layout_.slots + 1;
    }
    const size_t slots = layout_.slots + layout_.row_names;
    const size_t spare = count - std::min(count, slots);
    if (sampling) ++spares_[spare];
    if (count >= named + layout_.row_names &&
        (spare == 0 ||
         (row_.extent() <= named + layout_.row_names && (sampling || spare == usual_spare_)))) {
      return;
    }
    row_.error = absl::StrCat("the row has ", Count(count, "cell"), " where the header has ",
                              layout_.slots, layout_.row_names ? ", after a row's name" : "");
    if (spare == 0) return;
    row_.error += "; put quotes around a cell that holds a separator";
    if (!layout_.has_rows) row_.error += ", or name every column";
  }

  CsvHeader header_;
  Layout layout_;
  ColumnIndex index_;  // Of the table's columns, which are those of the first header.
  bool numeric_names_;
  CsvSplitter splitter_;
  CsvRow row_;
  std::map<size_t, size_t> spares_;  // How many of the first rows have so many cells too many.
  size_t usual_spare_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TextFormat>> OpenCsv(LineReader& lines,
                                                    const SourceOptions& options) {
  FARPOINT_ASSIGN_OR_RETURN(const CsvHeader header, FindHeader(lines, options.header));
  return std::make_unique<CsvFormat>(header);
}

}  // namespace farpoint
