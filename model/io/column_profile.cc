#include "model/io/column_profile.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <tuple>

#include "absl/strings/ascii.h"
#include "model/io/dataset_reader.h"

namespace farpoint {
namespace {

using Kind = ParsedNumber::Kind;

constexpr const char* kDigits = "0123456789";
// With fewer different values than this, any column may be categories.
constexpr size_t kManyValues = 20;

// As in 2024-01-31, 31.1.24 or 12:30.
bool LooksLikeTime(std::string_view text) {
  std::string shape;
  for (const char c : text) {
    if (!absl::ascii_isdigit(c) || !shape.ends_with('0')) shape += absl::ascii_isdigit(c) ? '0' : c;
  }
  return std::ranges::any_of(std::array{"0-0-0", "0/0/0", "0.0.0", "0:0"},
                             [&](const char* start) { return shape.starts_with(start); });
}

// As in "12 bar", "12%" or "$12", but not "A12".
bool LooksLikeQuantity(std::string_view text) {
  const size_t first = text.find_first_of(kDigits);
  return first != std::string_view::npos &&
         std::none_of(text.begin(), text.begin() + first, absl::ascii_isalpha) &&
         ParseNumber(text.substr(first, text.find_last_of(kDigits) + 1 - first),
                     DecimalMark::kPoint)
                 .kind == Kind::kNumber;
}

}  // namespace

bool CategoryBefore(const std::string& a, const std::string& b) {
  const ParsedNumber x = ParseNumber(a, DecimalMark::kPoint);
  const ParsedNumber y = ParseNumber(b, DecimalMark::kPoint);
  return std::tie(x.kind, x.value, a) < std::tie(y.kind, y.value, b);
}

bool ColumnProfile::IsGap(const Record& record) const {
  const std::string_view text = Trim(record.cells[column_]);
  const ParsedNumber parsed = ParseNumber(text, table_.decimal_mark());
  return parsed.kind == Kind::kNumber ? gaps_.Has(parsed.value) : gaps_.AmongWords(text);
}

absl::Status ColumnProfile::Add(const Record& record) {
  const std::string_view text = Trim(record.cells[column_]);
  const ParsedNumber parsed = ParseNumber(text, table_.decimal_mark());
  const bool number = parsed.kind == Kind::kNumber;
  double value = parsed.value;
  bool word = false;
  if (number ? gaps_.Has(value) : gaps_.AmongWords(text)) {
    value = kMissing;
  } else if (!categorical_ && (parsed.kind == Kind::kAmbiguous || std::isinf(value))) {
    // "Inf" may be a category; in a numeric column it is refused with the other stray words.
    if (!number) return At(table_.Place(record.line), NotANumber(name(), text, parsed));
    word = true;
  } else {
    // A code keeps its leading zeros and all its digits.
    word = !number || (categorical_ && text.find_first_not_of(kDigits) == std::string_view::npos);
    numbers_ += word ? 0 : 1;
  }
  if (word) {
    FARPOINT_ASSIGN_OR_RETURN(value, Intern(text, record.line));
  }
  values_.push_back(value);
  is_word_.push_back(word);
  return absl::OkStatus();
}

absl::StatusOr<size_t> ColumnProfile::Intern(std::string_view text, size_t line) {
  const auto [entry, added] =
      word_indices_.try_emplace(absl::string_view(text.data(), text.size()), words_.size());
  if (added) words_.push_back({std::string(text), line, 0, gaps_.AmongNumbers(text)});
  ++words_[entry->second].count;
  if (words_.size() <= kMaxCategories) return entry->second;
  if (!categorical_) FARPOINT_RETURN_IF_ERROR(CheckWordsAreCategories());
  return TooManyValues();
}

size_t ColumnProfile::gaps() const {
  return std::ranges::count_if(values_, [](double value) { return std::isnan(value); });
}

size_t ColumnProfile::DistinctNumbers(size_t limit) const {
  std::set<double> seen;
  for (size_t row = 0; row < values_.size() && seen.size() < limit; ++row) {
    if (!is_word_[row] && !std::isnan(values_[row])) seen.insert(values_[row]);
  }
  return seen.size();
}

absl::Status ColumnProfile::Unfit(const std::string& what) const {
  return Invalid(table_.name(), ": column ", Quote(name()), " ", what);
}

absl::Status ColumnProfile::TooManyValues() const {
  return Unfit(absl::StrCat(
      "has more than the limit of ", kMaxCategories,
      is_target_ ? " classes" : " categories; if it is an identifier, leave it out with --ignore"));
}

size_t ColumnProfile::WordCells() const {
  size_t cells = 0;
  for (const Word& word : words_) cells += word.count;
  return cells;
}

bool ColumnProfile::MostlyNumbers() const {
  return numbers_ >= WordCells() || DistinctNumbers(words_.size() + 1) > words_.size();
}

bool ColumnProfile::LooksUnfit() const {
  return !categorical_ && !MostlyNumbers() && !CheckKindOfWords().ok();
}

absl::Status ColumnProfile::CheckWordsAreCategories() const {
  if (!MostlyNumbers()) return CheckKindOfWords();
  const Word& stray = *std::ranges::find(words_, false, &Word::gap_among_numbers);
  const ParsedNumber parsed = ParseNumber(stray.text, DecimalMark::kPoint);
  const bool may_be_unit = is_word_[0] && WordCells() == 1 && parsed.kind == Kind::kOther &&
                           stray.text[0] != '#' &&
                           stray.text.find_first_of(kDigits) == std::string::npos;
  return Invalid(table_.Place(stray.line), ": ", NotANumber(name(), stray.text, parsed).message(),
                 may_be_unit ? "; delete the line if it holds units" : "; correct it",
                 ", or use --na-values if it marks a gap, or ", FlagToInsist(),
                 " if the numbers are codes");
}

absl::Status ColumnProfile::CheckKindOfWords() const {
  const size_t cells = WordCells();
  size_t times = 0, quantities = 0;
  for (const Word& word : words_) {
    times += LooksLikeTime(word.text);
    quantities += LooksLikeQuantity(word.text);
  }
  const std::string example = Quote(words_[0].text);
  const std::string remedy = absl::StrCat(is_target_ ? "choose another target" : "use --ignore",
                                          ", or ", FlagToInsist(), " if these are categories");
  const bool many = words_.size() >= kManyValues;
  const bool unique = words_.size() > kMaxCategories || (many && 2 * words_.size() > cells) ||
                      (!is_target_ && words_.size() > 5 && words_.size() == cells);
  if (2 * times > words_.size() && (many || unique)) {
    return Unfit(absl::StrCat("looks like a timestamp (", example, "); ", remedy));
  }
  if (2 * quantities > words_.size() && (many || unique)) {
    return Unfit(absl::StrCat("holds numbers with units (", example,
                              "); move the unit to the header, or ", remedy));
  }
  if (!unique) return absl::OkStatus();
  return Unfit(absl::StrCat("looks like an identifier (", example, ", with ", words_.size(),
                            " different values in ", Count(cells, "row"), "); ", remedy));
}

void ColumnProfile::NoteIfCounter(std::vector<std::string>& notes) const {
  if (values_.size() < kManyValues ||
      std::ranges::any_of(values_, [](double value) { return value != std::trunc(value); })) {
    return;
  }
  const std::string folded = FoldCase(name());
  const bool named_id = folded == "id" || folded.ends_with("_id") || folded.ends_with(" id") ||
                        name().ends_with("Id") || name().ends_with("ID");
  const bool rising = std::ranges::adjacent_find(values_, std::greater_equal()) == values_.end();
  if (rising || named_id) {
    notes.push_back(absl::StrCat("column ", Quote(name()),
                                 " looks like an identifier or a timestamp, so new rows may all be "
                                 "flagged; if it is one, leave it out with --ignore"));
  }
}

absl::Status ColumnProfile::Settle(std::vector<std::string>& notes) {
  if (categorical_) return Categorize();
  if (std::ranges::all_of(words_, &Word::gap_among_numbers)) {
    for (size_t row = 0; row < values_.size(); ++row) {
      if (is_word_[row]) values_[row] = kMissing;
    }
    is_word_.assign(values_.size(), false);
    words_.clear();
    word_indices_.clear();
    if (!is_target_) NoteIfCounter(notes);
    return absl::OkStatus();
  }
  FARPOINT_RETURN_IF_ERROR(CheckWordsAreCategories());
  MergeSpellings(notes);
  return Categorize();
}

// In short codes letter case often matters, as in "a" and "A" or "Co" and "CO", so they stay apart.
void ColumnProfile::MergeSpellings(std::vector<std::string>& notes) {
  std::vector<std::string> keys;
  absl::flat_hash_map<std::string, size_t> usual;  // The most common word of each key.
  for (const Word& word : words_) {
    keys.push_back(word.text.size() > 2 ? "~" + LooseCategory(word.text) : word.text);
    size_t& best = usual.try_emplace(keys.back(), keys.size() - 1).first->second;
    if (word.count > words_[best].count) best = keys.size() - 1;
  }
  std::string example;
  for (size_t i = 0; i < words_.size(); ++i) {
    const std::string& text = words_[usual[keys[i]]].text;
    if (text != words_[i].text) example = Quote(words_[i].text) + " as " + Quote(text);
    words_[i].text = text;
  }
  if (example.empty()) return;
  notes.push_back(
      absl::StrCat("column ", Quote(name()), ": read ", example,
                   ", and any other such spellings alike; --categorical keeps them apart"));
}

absl::Status ColumnProfile::Categorize() {
  if (DistinctNumbers(kMaxCategories + 1) > kMaxCategories) return TooManyValues();
  categorical_ = true;
  for (size_t row = 0; row < values_.size(); ++row) {
    if (is_word_[row] || std::isnan(values_[row])) continue;
    FARPOINT_ASSIGN_OR_RETURN(values_[row], Intern(FormatNumber(values_[row]), 0));
  }
  for (const Word& word : words_) categories_.push_back(word.text);
  std::ranges::sort(categories_, CategoryBefore);
  categories_.erase(std::unique(categories_.begin(), categories_.end()), categories_.end());
  std::vector<double> ranks;
  ranks.reserve(words_.size());
  for (const Word& word : words_) {
    ranks.push_back(std::ranges::lower_bound(categories_, word.text, CategoryBefore) -
                    categories_.begin());
  }
  for (double& value : values_) {
    if (!std::isnan(value)) value = ranks[static_cast<size_t>(value)];
  }
  return absl::OkStatus();
}

}  // namespace farpoint
