#include "data/infer/raw_column.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "data/table/amount.h"
#include "data/table/column_options.h"
#include "data/table/timestamp.h"
#include "data/table/vectors.h"
#include "farpoint/rows.h"

namespace farpoint {
namespace {

using Kind = ParsedNumber::Kind;

// As in the part number 12E3.
bool HasBareExponent(std::string_view text) {
  const size_t letter =
      std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; }) - text.begin();
  return letter < text.size() && (text[letter] == 'e' || text[letter] == 'E') &&
         IsDigits(text.substr(letter + 1));
}

}  // namespace

bool RawColumn::IsGap(const Cell& cell, DecimalMark mark) const {
  if (!cell.is_text()) return gaps_->Has(cell.number);
  const std::string_view text = Trim(cell.text);
  const ParsedNumber parsed = ParseNumber(text, mark);
  return parsed.kind == Kind::kNumber ? gaps_->Has(parsed.value) : gaps_->AmongWords(text);
}

void RawColumn::Add(const Cell& cell, DecimalMark mark) {
  if (!cell.is_text()) return AddNumber(cell.number, "");
  const std::string_view text = Trim(cell.text);
  const ParsedNumber parsed = ParseNumber(text, mark);
  if (parsed.kind == Kind::kNumber) return AddNumber(parsed.value, text);
  if (!gaps_->AmongWords(text)) return AddWord(text, mark);
  if (text == "NA") na_rows_.push_back(size());
  AddNumber(kMissing, "");
}

void RawColumn::AddNumber(double number, std::string_view text) {
  const bool gap = gaps_->Has(number);
  // "Inf" may be a category; in a numeric column it is refused like any stray word.
  if (!gap && std::isinf(number)) return AddWord(text.empty() ? FormatNumber(number) : text);
  if (!gap) {
    ++number_cells_;
    if (IsLongCode(text) || HasBareExponent(text)) {
      spellings_.emplace_back(size(), text);
    } else if (const Padding padding = Padding::Of(text, number); padding != Padding{}) {
      paddings_.resize(size());
      paddings_.push_back(padding);
    }
  }
  values_.push_back(gap ? kMissing : number);
  is_word_.push_back(false);
}

void RawColumn::AddWord(std::string_view text, DecimalMark mark) {
  size_t index = words_.size();
  if (words_.size() <= kMaxCategories) {
    index =
        word_indices_.try_emplace(absl::string_view(text.data(), text.size()), index).first->second;
  } else if (!words_are_values_) {
    index = kMaxCategories;
  }
  if (index == words_.size()) {
    const Amount amount = ParseAmount(text, mark);
    const bool is_amount = amount.kind == Kind::kNumber && !amount.unit.empty();
    words_.push_back({std::string(text), size(), 0, is_amount ? amount.value : kMissing});
    if (index == kMaxCategories) {
      word_indices_ = {};
      const auto is_value = [](const Word& word) {
        return !std::isnan(word.amount) || ParseTimestamp(word.text) || ParseList(word.text);
      };
      words_are_values_ = 2 * std::ranges::count_if(words_, is_value) > words_.size();
    }
  }
  ++words_[index].count;
  ++word_cells_;
  values_.push_back(index);
  is_word_.push_back(true);
}

void RawColumn::KeepNa() {
  for (const size_t row : na_rows_) {
    values_[row] = words_.size();
    is_word_[row] = true;
  }
  words_.push_back({"NA", na_rows_.front(), na_rows_.size()});
  word_cells_ += na_rows_.size();
  na_rows_.clear();
}

void RawColumn::ResolveWords() {
  for (size_t row = 0; row < size() && word_cells_ > 0; ++row) {
    if (!is_word_[row]) continue;
    const double amount = words_[static_cast<size_t>(values_[row])].amount;
    values_[row] = gaps_->Has(amount) ? kMissing : amount;
    number_cells_ += !gaps_->Has(amount);
  }
  is_word_.assign(size(), false);
  words_.clear();
  word_indices_.clear();
  word_cells_ = 0;
}

std::string RawColumn::Code(size_t row) const {
  const auto entry =
      std::ranges::lower_bound(spellings_, row, {}, [](const auto& one) { return one.first; });
  if (entry != spellings_.end() && entry->first == row) return entry->second;
  return padding(row).Spell(values_[row]);
}

size_t RawColumn::DistinctNumbers(size_t limit) const {
  absl::flat_hash_set<double> seen;
  for (size_t row = 0; row < size() && seen.size() < limit; ++row) {
    if (is_number(row)) seen.insert(values_[row]);
  }
  return seen.size();
}

}  // namespace farpoint
