#include "model/table/feature_parser.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/match.h"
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

}  // namespace

std::string LooseCategory(std::string_view text, DecimalMark mark) {
  const ParsedNumber parsed = ParseNumber(text, mark);
  if (parsed.kind == Kind::kNumber) return FormatNumber(parsed.value);
  if (text.ends_with('.')) text.remove_suffix(1);
  return Respace(FoldCase(text), " \t\r\n", " ");
}

Gaps::Gaps(const v1::Schema& schema) {
  for (const std::string& text : schema.na_values()) {
    texts_.emplace_back(Trim(text));
    const ParsedNumber parsed = ParseNumber(texts_.back(), DecimalMark::kPoint);
    if (parsed.kind != Kind::kNumber) continue;
    numbers_.insert(numbers_.end(), {parsed.value, Narrowed(parsed.value)});
  }
}

bool Gaps::AmongWords(std::string_view text) const {
  return std::ranges::count(kGapWords, text) > 0 || std::ranges::count(texts_, text) > 0;
}

bool Gaps::AmongNumbers(std::string_view text) const {
  const auto is = [&](std::string_view gap) { return SameWord(text, gap); };
  return std::ranges::any_of(kGapWords, is) || std::ranges::any_of(texts_, is) || is("None") ||
         is("-nan");
}

bool Gaps::Has(double number) const {
  return std::isnan(number) || std::ranges::count(numbers_, number) > 0;
}

FeatureParser::FeatureParser(const v1::Feature& feature, const v1::Schema& schema)
    : name_(feature.name()), may_be_missing_(feature.may_be_missing()), gaps_(schema) {
  std::vector<std::string> keys;
  for (int i = 0; i < feature.categories_size(); ++i) {
    exact_.emplace(feature.categories(i), i);
    keys.push_back(LooseCategory(feature.categories(i)));
    const auto [entry, added] = loose_.emplace(keys.back(), i);
    if (!added) entry->second = kUnseen;
  }
  for (const std::string& key : keys) loose_.emplace(Alias(key), FindLoosely(key));
}

absl::StatusOr<double> FeatureParser::FromText(std::string_view text, DecimalMark mark) const {
  text = Trim(text);
  if (!exact_.empty()) {
    const auto entry = exact_.find(absl::string_view(text.data(), text.size()));
    if (entry != exact_.end()) return entry->second;
  }
  const ParsedNumber parsed = ParseNumber(text, mark);
  if (parsed.kind == Kind::kNumber) return FromNumber(parsed.value);
  if (!exact_.empty()) {
    return gaps_.AmongWords(text) ? Gap() : FindLoosely(LooseCategory(text, mark));
  }
  if (gaps_.AmongNumbers(text)) return Gap();
  if (SameWord(text, "true") || SameWord(text, "false")) return FromNumber(SameWord(text, "true"));
  return NotANumber(name_, text, parsed);
}

absl::StatusOr<double> FeatureParser::FromNumber(double number) const {
  if (gaps_.Has(number)) return Gap();
  if (!exact_.empty()) {
    const std::string text = FormatNumber(number);
    const auto entry = exact_.find(text);
    return entry != exact_.end() ? entry->second : FindLoosely(text);
  }
  if (std::isinf(number)) return NotANumber(name_, "", {Kind::kNumber, number});
  return number;
}

absl::StatusOr<double> FeatureParser::Gap() const {
  if (may_be_missing_) return kMissing;
  return Invalid("column ", Quote(name_),
                 " has no value; give one, or train with --allow-missing to have it imputed");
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
    target.set_name(name);
    parsers.emplace_back(target, schema);
  }
  return parsers;
}

absl::Status NotANumber(const std::string& name, std::string_view text, ParsedNumber parsed) {
  if (parsed.kind == Kind::kNumber) return Invalid("column ", Quote(name), " is infinite");
  return Invalid("column ", Quote(name), " holds ", Quote(text),
                 parsed.kind == Kind::kOther
                     ? ", which is not a number"
                     : ", whose mark may set off decimals or thousands; say which with --decimal "
                       "point or --decimal comma");
}

std::vector<std::string> FeatureNames(const v1::Schema& schema) {
  std::vector<std::string> names;
  for (const v1::Feature& feature : schema.features()) names.push_back(feature.name());
  return names;
}

}  // namespace farpoint
