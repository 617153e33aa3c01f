#include "data/table/feature_parser.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "absl/strings/match.h"
#include "base/option_name.h"
#include "data/table/amount.h"
#include "data/table/codes.h"
#include "data/table/column_options.h"
#include "data/table/timestamp.h"
#include "farpoint/rows.h"

namespace farpoint {
namespace {

using Kind = ParsedNumber::Kind;

constexpr std::array<std::string_view, 10> kGapWords = {"",    "NA",   "N/A",  "n/a",  "NaN",
                                                        "nan", "NULL", "null", "#N/A", "<NA>"};

bool SameWord(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase({a.data(), a.size()}, {b.data(), b.size()});
}

// What a fraction has become once a caller has held it in float32.
double Narrowed(double number) {
  return number == std::trunc(number) ? number : static_cast<float>(number);
}

// Another way in which programs write the category with this loose key, or else the key.
std::string Alias(const std::string& key) {
  if (key == "true" || key == "false") return key == "true" ? "1" : "0";
  if (key == "1" || key == "0") return key == "1" ? "true" : "false";
  const ParsedNumber parsed = ParseNumber(key, DecimalMark::kPoint);
  return parsed.kind == Kind::kNumber ? FormatNumber(Narrowed(parsed.value)) : key;
}

// Numbers, Booleans and escaped formulas are spelt anew by the programs that they pass through.
bool HasManySpellings(std::string_view text) {
  return SameWord(text, "true") || SameWord(text, "false") || text.starts_with('\'') ||
         ParseNumber(text, DecimalMark::kLikelyPoint).kind != Kind::kOther;
}

}  // namespace

bool IsRespelt(const v1::Feature& feature, double value, std::string_view text) {
  if (!feature.one_spelling() || !(value >= 0 && value < feature.categories_size())) return false;
  text = Trim(text);
  return !text.empty() && text != feature.categories(static_cast<int>(value)) &&
         !HasManySpellings(text);
}

std::string LooseCategory(std::string_view text, DecimalMark mark) {
  const ParsedNumber parsed = ParseNumber(text, mark);
  if (parsed.kind == Kind::kNumber) return FormatNumber(parsed.value);
  if (text.ends_with('.')) text.remove_suffix(1);
  while (text.starts_with('\'') && IsFormula(text)) text.remove_prefix(1);
  return Respace(FoldCase(text), " \t\r\n", " ");
}

Gaps::Gaps(const v1::Schema& schema) : not_na_(schema.not_na().begin(), schema.not_na().end()) {
  for (const std::string& text : schema.na_values()) {
    texts_.emplace_back(Trim(text));
    const ParsedNumber parsed = ParseNumber(texts_.back(), DecimalMark::kPoint);
    if (parsed.kind != Kind::kNumber) continue;
    numbers_.insert(numbers_.end(), {parsed.value, Narrowed(parsed.value)});
  }
}

bool Gaps::AmongWords(std::string_view text) const {
  return (std::ranges::count(kGapWords, text) > 0 && std::ranges::count(not_na_, text) == 0) ||
         std::ranges::count(texts_, text) > 0;
}

bool Gaps::AmongNumbers(std::string_view text) const {
  const auto is = [&](std::string_view gap) { return SameWord(text, gap); };
  return std::ranges::any_of(kGapWords, is) || std::ranges::any_of(texts_, is) || is("None") ||
         is("-nan");
}

bool Gaps::AmongTimes(std::string_view text) const {
  return AmongNumbers(text) || SameWord(text, "NaT") || text.starts_with("0000-00-00");
}

bool Gaps::Has(double number) const {
  return std::isnan(number) || std::ranges::count(numbers_, number) > 0;
}

FeatureParser::FeatureParser(const v1::Feature& feature, const v1::Schema& schema)
    : name_(feature.name()),
      kind_(ColumnKindOf(feature)),
      date_order_(feature.date_order()),
      usual_offset_(feature.utc_offset_seconds()),
      first_year_(feature.first_year()),
      unit_(feature.unit()),
      usual_decimal_(UsualDecimal(schema)),
      local_clock_(!feature.local_offsets().empty()),
      zero_offset_is_local_(std::ranges::count(feature.local_offsets(), 0) > 0),
      time_of_day_(feature.time_of_day()),
      may_be_missing_(feature.may_be_missing()),
      exact_codes_(schema.exact_codes()),
      exact_words_(feature.one_spelling() && !schema.features().empty() &&
                   schema.targets().empty()),
      gaps_(schema) {
  std::vector<std::string> keys;
  for (int i = 0; i < feature.categories_size(); ++i) {
    exact_.emplace(feature.categories(i), i);
    padded_.push_back(IsPaddedCode(feature.categories(i)));
    keys.push_back(LooseCategory(feature.categories(i)));
    const auto [entry, added] = loose_.emplace(keys.back(), i);
    if (!added) entry->second = kUnseen;
  }
  for (const std::string& key : keys) loose_.emplace(Alias(key), FindLoosely(key));
}

absl::StatusOr<double> FeatureParser::FromText(std::string_view text, DecimalMark mark) const {
  text = Trim(text);
  if (kind_ == ColumnKind::kTimestamp) return FromTime(text, mark);
  if (kind_ == ColumnKind::kCategory) return FromCategory(text, mark);
  const ParsedNumber parsed = ParseNumber(text, mark);
  if (parsed.kind == Kind::kNumber) return FromNumber(parsed.value);
  if (gaps_.AmongNumbers(text)) return Gap();
  if (SameWord(text, "true") || SameWord(text, "false")) return FromNumber(SameWord(text, "true"));
  return FromAmount(text, mark);
}

absl::StatusOr<double> FeatureParser::FromAmount(std::string_view text, DecimalMark mark) const {
  Amount amount = ParseAmount(text, mark);
  if (!amount.unit.empty() && mark == DecimalMark::kLikelyPoint && usual_decimal_) {
    amount = ParseAmount(text, *usual_decimal_);
  }
  if (amount.kind == Kind::kAmbiguous && !reads_files_) {
    return Invalid("column ", Quote(name_), " holds ", Quote(text),
                   ", whose mark may set off decimals or thousands; give it as a number");
  }
  if (amount.kind != Kind::kNumber) return NotANumber(name_, text, amount);
  // To a model of plain numbers, 51% could be 51 or 0.51.
  if (unit_.empty() ? amount.unit != "%" : amount.unit == unit_) return FromNumber(amount.value);
  return Invalid("column ", Quote(name_), " holds ", Quote(text), ", but in training it was ",
                 unit_.empty() ? "plain numbers" : "in " + Quote(unit_),
                 "; write it as it was then");
}

absl::StatusOr<double> FeatureParser::FromNumber(double number) const {
  if (gaps_.Has(number)) return Gap();
  if (kind_ == ColumnKind::kCategory) {
    const std::string text = FormatNumber(number);
    const auto entry = exact_.find(text);
    return entry != exact_.end() ? entry->second : FindLoosely(text);
  }
  if (std::isinf(number)) return NotANumber(name_, "", {Kind::kNumber, number});
  if (kind_ != ColumnKind::kTimestamp || time_of_day_) return number;
  // As Unix time this would be the first day of 1970. It is more likely a year, or a count.
  if (number <= 0 || number >= 86400 || IsSerialDate(number)) return UnixSeconds(number);
  return Invalid("column ", Quote(name_), " holds ", FormatNumber(number),
                 ", which is too small for Unix time; write it as a date, such as 2024-01-31");
}

absl::StatusOr<double> FeatureParser::FromTime(std::string_view text, DecimalMark mark) const {
  const auto fault = [&](const auto&... why) {
    return Invalid("column ", Quote(name_), " holds ", Quote(text), why...);
  };
  if (gaps_.AmongTimes(text)) return Gap();
  if (const ParsedNumber parsed = ParseNumber(text, mark); parsed.kind == Kind::kNumber) {
    return FromNumber(parsed.value);
  }
  const std::optional<Timestamp> time = ParseTimestamp(text, first_year_);
  if (!time || time->has_date == time_of_day_) {
    return fault(time_of_day_ ? ", which is not a time of day, such as 12:30"
                              : ", which is not a date, such as 2024-01-31 or 2024-01-31 12:30");
  }
  if (const std::optional<double> seconds = time->Seconds(date_order_)) {
    const bool local = local_clock_ && (time->utc_offset != 0 || zero_offset_is_local_);
    return local ? *seconds + time->utc_offset - usual_offset_ : *seconds;
  }
  return fault(date_order_ ? ", which is not a date with the " + DateOrderName(date_order_)
                           : ", whose day and month could be in either order",
               "; write it as in 2024-01-31",
               reads_files_ ? ", or use " + OptionName("date_order", "dmy") + ", mdy or ymd" : "");
}

absl::StatusOr<double> FeatureParser::FromCategory(std::string_view text, DecimalMark mark) const {
  const auto entry = exact_.find(absl::string_view(text.data(), text.size()));
  if (entry != exact_.end()) return entry->second;
  const ParsedNumber parsed = ParseNumber(text, mark);
  if (parsed.kind == Kind::kNumber) return FromCode(text, parsed.value);
  if (gaps_.AmongWords(text)) return Gap();
  return exact_words_ && !HasManySpellings(text) ? kUnseen : FindLoosely(LooseCategory(text, mark));
}

// A code that is not listed as it is written. It finds a category of its value, as 3.0 finds 3 and
// 42 finds 042, whose zeros a spreadsheet may have dropped. But 0042 is not 042.
absl::StatusOr<double> FeatureParser::FromCode(std::string_view text, double number) const {
  if (gaps_.Has(number)) return Gap();
  const Padding padding = Padding::Of(text, number);
  if (padding.trailing > 0) {  // "3,10" is the category 3.10.
    if (const auto entry = exact_.find(padding.Spell(number)); entry != exact_.end()) {
      return entry->second;
    }
  }
  if (exact_codes_ && IsLongCode(text)) return kUnseen;
  FARPOINT_ASSIGN_OR_RETURN(const double index, FromNumber(number));
  const bool repadded =
      exact_codes_ && padding.leading > 0 && index >= 0 && padded_[static_cast<size_t>(index)];
  return repadded ? kUnseen : index;
}

absl::StatusOr<double> FeatureParser::Gap() const {
  if (may_be_missing_) return kMissing;
  return Invalid("column ", Quote(name_), " has no value; give one, or use ",
                 OptionName("allow_missing"), " to have it imputed");
}

double FeatureParser::FindLoosely(const std::string& key) const {
  const auto entry = loose_.find(key);
  return entry != loose_.end() ? entry->second : kUnseen;
}

std::vector<FeatureParser> FeatureParsers(const v1::Schema& schema) {
  std::vector<FeatureParser> parsers;
  for (const v1::Feature& feature : schema.features()) parsers.emplace_back(feature, schema);
  return parsers;
}

std::vector<FeatureParser> TargetParsers(const v1::Schema& schema) {
  v1::Feature target;
  target.set_may_be_missing(true);
  *target.mutable_categories() = schema.classes();
  std::vector<FeatureParser> parsers;
  for (const std::string& name : schema.targets()) {
    const int index = static_cast<int>(parsers.size());
    target.set_name(name);
    target.set_unit(index < schema.target_units_size() ? schema.target_units(index) : "");
    parsers.emplace_back(target, schema);
  }
  return parsers;
}

absl::Status NotANumber(const std::string& name, std::string_view text, ParsedNumber parsed) {
  if (parsed.kind == Kind::kNumber) return Invalid("column ", Quote(name), " is infinite");
  return Invalid("column ", Quote(name), " holds ", Quote(text),
                 parsed.kind == Kind::kOther
                     ? ", which is not a number"
                     : ", whose mark may set off decimals or thousands; " + AskForDecimalMark());
}

std::string AskForDecimalMark() {
  return absl::StrCat("say which with ", OptionName("decimal", "point"), " or ",
                      OptionName("decimal", "comma"));
}

std::vector<std::string> FeatureNames(const v1::Schema& schema) {
  std::vector<std::string> names;
  for (const v1::Feature& feature : schema.features()) names.push_back(feature.name());
  return names;
}

v1::Schema AllowingMissing(v1::Schema schema) {
  for (v1::Feature& feature : *schema.mutable_features()) feature.set_may_be_missing(true);
  return schema;
}

}  // namespace farpoint
