#include "data/infer/raw_column.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "data/table/column_options.h"
#include "data/table/timestamp.h"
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
  return gaps_->AmongWords(text) ? AddNumber(kMissing, "") : AddWord(text);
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

void RawColumn::AddWord(std::string_view text) {
  size_t index = words_.size();
  if (words_.size() <= kMaxCategories) {
    index =
        word_indices_.try_emplace(absl::string_view(text.data(), text.size()), index).first->second;
  } else if (!words_are_times_) {
    index = kMaxCategories;
  }
  if (index == words_.size()) {
    words_.push_back({std::string(text), size()});
    if (index == kMaxCategories) {
      word_indices_ = {};
      const auto is_time = [](const Word& word) { return ParseTimestamp(word.text).has_value(); };
      words_are_times_ = 2 * std::ranges::count_if(words_, is_time) > words_.size();
    }
  }
  ++words_[index].count;
  ++word_cells_;
  values_.push_back(index);
  is_word_.push_back(true);
}

void RawColumn::DropWords() {
  for (size_t row = 0; row < size() && word_cells_ > 0; ++row) {
    if (is_word_[row]) values_[row] = kMissing;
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
