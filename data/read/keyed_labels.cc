#include "data/read/keyed_labels.h"

#include <algorithm>
#include <utility>

#include "data/read/kept_cells.h"
#include "data/table/amount.h"
#include "data/table/codes.h"
#include "data/table/column_index.h"
#include "data/table/feature_parser.h"

namespace farpoint {
namespace {

// pandas writes the ID 42 as 42.0 in a column with gaps.
std::string KeyText(const Cell& cell) {
  std::string key(Trim(cell.ToString()));
  if (key.ends_with(".0") && IsDigits(key.substr(0, key.size() - 2))) key.resize(key.size() - 2);
  return key;
}

bool SameLabel(const std::string& a, const std::string& b) {
  const Amount x = ParseAmount(a, DecimalMark::kPoint), y = ParseAmount(b, DecimalMark::kPoint);
  return a == b ||
         (x.kind == ParsedNumber::Kind::kNumber && y.kind == x.kind && y.value == x.value);
}

}  // namespace

absl::StatusOr<KeyedLabels> KeyedLabels::Read(const LabelSource& labels,
                                              const SourceOptions& options) {
  if (labels.names.empty()) return Invalid("the model is a guard, which takes no labels");
  Paths paths(labels.path);
  paths.in_memory = labels.in_memory;
  std::vector<std::string> names = labels.names;
  names.push_back(labels.on);
  FARPOINT_ASSIGN_OR_RETURN(
      TableReader table,
      TableReader::Open(paths, {{names, true}, options.decimal, options.usual_decimal}));
  FARPOINT_ASSIGN_OR_RETURN(std::vector<size_t> columns,
                            ColumnIndex(table.columns()).Find(names, table.name()));
  const size_t key_column = columns.back();
  columns.pop_back();
  table.SetUse(key_column, {.needed = true});
  for (const size_t column : columns)
    table.SetUse(column, {.needed = true, .numbers = labels.numbers});

  KeyedLabels keyed;
  keyed.name_ = table.name();
  keyed.key_column_ = labels.on;
  const Gaps gaps{v1::Schema()};
  const auto is_gap = [&](const std::string& text) {
    return text.empty() || (labels.numbers && gaps.AmongNumbers(text));
  };
  for (Record record;;) {
    FARPOINT_ASSIGN_OR_RETURN(const Step step, table.Next(true, record));
    if (step == Step::kEnd) return keyed;
    const auto place = [&] { return table.source().origin().Place(record.line); };
    if (!record.error.empty()) return Invalid(place(), ": ", record.error);
    // The rows that these are joined to may have another decimal mark.
    std::vector<std::string> targets;
    targets.reserve(columns.size());
    for (const size_t column : columns) {
      const Cell& cell = record.cells[column];
      const std::string text(Trim(cell.ToString()));
      const DecimalMark mark =
          cell.type == Cell::Type::kText ? table.source().decimal_mark() : DecimalMark::kPoint;
      if (const Amount amount = ParseAmount(text, mark);
          labels.numbers && amount.kind == ParsedNumber::Kind::kAmbiguous) {
        return At(place(), NotANumber(names[targets.size()], text, amount));
      }
      targets.push_back(
          RespellNumber(text, mark, {'.', DecimalMark::kUnknown}, !labels.numbers).value_or(text));
    }
    if (std::ranges::all_of(targets, is_gap)) continue;
    const std::string key = KeyText(record.cells[key_column]);
    if (key.empty()) {
      ++keyed.without_key_;
      continue;
    }
    if (keyed.entries_.empty()) keyed.first_label_key_ = key;
    const Entry& entry = keyed.entries_.try_emplace(key, Entry{targets, record.line}).first->second;
    if (std::ranges::equal(entry.targets, targets, SameLabel)) continue;
    return Invalid(place(), ": ", Quote(key), " has the label ", QuoteList(targets), ", but ",
                   QuoteList(entry.targets),
                   table.source().origin().has_lines ? " on line " : " in row ", entry.line,
                   "; keep one label for each ", Quote(labels.on));
  }
}

bool KeyedLabels::Append(const Cell& key, std::vector<Cell>& cells) {
  const auto found = entries_.find(KeyText(key));
  if (found == entries_.end()) {
    if (rows_unmatched_++ == 0) first_row_key_ = KeyText(key);
    return false;
  }
  ++rows_matched_;
  keys_matched_ += !std::exchange(found->second.matched, true);
  for (const std::string& target : found->second.targets) cells.push_back({target});
  return true;
}

absl::Status KeyedLabels::CheckMatched(const std::string& table) const {
  if (rows_matched_ > 0 || rows_unmatched_ == 0) return absl::OkStatus();
  if (entries_.empty()) return Invalid(name_, " has no labels");
  return Invalid("no row of ", table, " has a label in ", name_, ": its ", Quote(key_column_),
                 " is like ", Quote(first_row_key_), ", and that of the labels like ",
                 Quote(first_label_key_));
}

std::string KeyedLabels::Note() const {
  return absl::StrCat("joined labels to ", Count(rows_matched_, "row"), "; left out ",
                      Count(rows_unmatched_, "row"), " without a label, and ",
                      Count(entries_.size() - keys_matched_ + without_key_, "label"),
                      " without a row");
}

}  // namespace farpoint
