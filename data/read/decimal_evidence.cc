#include "data/read/decimal_evidence.h"

#include "data/table/amount.h"

namespace farpoint {
namespace {

using Kind = ParsedNumber::Kind;

Kind KindOf(std::string_view text, DecimalMark mark = DecimalMark::kUnknown) {
  return ParseAmount(Trim(text), mark).kind;
}

}  // namespace

DecimalEvidence::Marks DecimalEvidence::Suggested(std::string_view text) {
  char last = 0;
  bool groups = false;  // As in 1,234,567.
  for (const char c : text) {
    if (c != '.' && c != ',') continue;
    groups = c == last;
    last = c;
  }
  return last == 0 ? kNone : (last == '.') != groups ? kPoint : kComma;
}

void DecimalEvidence::Weigh(const Record& record) {
  if (!record.error.empty()) return;
  if (columns_.size() < record.cells.size()) columns_.resize(record.cells.size());
  for (size_t i = 0; i < record.cells.size(); ++i) {
    const Marks mark = Suggested(record.cells[i].text);
    if ((mark & ~columns_[i].marks) == 0 || KindOf(record.cells[i].text) != Kind::kNumber) continue;
    columns_[i].marks |= mark;
    all_marks_ |= mark;
    if (columns_[i].numeric) numeric_marks_ |= mark;
  }
}

void DecimalEvidence::ReadAsNumbers(size_t column) {
  if (columns_.size() <= column) columns_.resize(column + 1);
  columns_[column].numeric = true;
  numeric_marks_ |= columns_[column].marks;
}

std::optional<size_t> DecimalEvidence::FindContrary(const Record& record) {
  if (given_ || !record.error.empty()) return std::nullopt;
  bool doubtful = false;
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (!columns_[i].numeric) continue;
    const std::string_view text = record.cells[i].text;
    const Marks suggested = Suggested(text);
    if ((suggested & ~numeric_marks_) == 0) continue;
    if (KindOf(text) != Kind::kNumber) {
      doubtful |= !shown() && KindOf(text, mark()) == Kind::kNumber;
    } else if (shown() || (presumed_ & ~suggested) != 0) {
      return i;
    } else {
      numeric_marks_ = suggested;
    }
  }
  if (doubtful && !shown()) presumed_ = mark() == DecimalMark::kComma ? kComma : kPoint;
  return std::nullopt;
}

DecimalMark DecimalEvidence::mark() const {
  if (separator_ == 0) {
    return numeric_marks_ == kPoint ? DecimalMark::kPoint : DecimalMark::kLikelyPoint;
  }
  if (given_) return *given_;
  int marks = numeric_marks_;
  if (marks == kNone) {
    // The custom is the model's mark or, between semicolons, a comma. Columns that are not read as
    // numbers may confirm it or cast doubt on it, but not overturn it.
    const Marks custom =
        (usual_ ? usual_ == DecimalMark::kComma : separator_ == ';') ? kComma : kPoint;
    if (all_marks_ != kNone && all_marks_ != custom) return DecimalMark::kUnknown;
    marks = usual_ ? custom : all_marks_;
  }
  // Between commas, a cell such as "1,2" is too little to make 1.234 a thousand.
  if (marks == kComma) return separator_ == ',' ? DecimalMark::kUnknown : DecimalMark::kComma;
  if (marks == kPoint) return DecimalMark::kPoint;
  return separator_ == ';' ? DecimalMark::kUnknown : DecimalMark::kLikelyPoint;
}

std::optional<DecimalMark> DecimalEvidence::notable_mark() const {
  const DecimalMark settled = mark();
  const bool notable = (given_ && separator_ != 0) || settled == DecimalMark::kComma ||
                       (settled == DecimalMark::kPoint && separator_ == ';');
  return notable ? std::optional(settled) : std::nullopt;
}

}  // namespace farpoint
