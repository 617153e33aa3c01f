#include "model/data/feature_parser.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "model/data/rows.h"

namespace farpoint {
namespace {

using Kind = ParsedNumber::Kind;

constexpr std::array<std::string_view, 10> kGapWords = {"",    "NA",   "N/A",  "n/a",  "NaN",
                                                        "nan", "NULL", "null", "#N/A", "<NA>"};

std::string Respace(const std::string& text, const char* spaces, const char* joint) {
  return absl::StrJoin(absl::StrSplit(text, absl::ByAnyChar(spaces), absl::SkipEmpty()), joint);
}

// "Flow Rate" is both "flowrate" and "flow_rate", though these two are not each other.
std::array<std::string, 2> LooseNames(const std::string& name) {
  // NumPy writes "# " before the header.
  const std::string folded = FoldCase(name.starts_with("# ") ? name.substr(2) : name);
  return {Respace(folded, " \t\r\n", ""), Respace(folded, " \t\r\n_-", "_")};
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
    if (parsed.kind == Kind::kNumber) numbers_.push_back(parsed.value);
  }
}

bool Gaps::AmongWords(std::string_view text) const {
  return std::ranges::count(kGapWords, text) > 0 || std::ranges::count(texts_, text) > 0;
}

bool Gaps::AmongNumbers(std::string_view text) const {
  const auto is = [&](std::string_view gap) {
    return absl::EqualsIgnoreCase({text.data(), text.size()}, {gap.data(), gap.size()});
  };
  return std::ranges::any_of(kGapWords, is) || std::ranges::any_of(texts_, is) || is("None") ||
         is("-nan");
}

bool Gaps::Has(double number) const {
  return std::isnan(number) || std::ranges::count(numbers_, number) > 0;
}

FeatureParser::FeatureParser(const v1::Feature& feature, const v1::Schema& schema)
    : name_(feature.name()), may_be_missing_(feature.may_be_missing()), gaps_(schema) {
  for (int i = 0; i < feature.categories_size(); ++i) {
    exact_.emplace(feature.categories(i), i);
    const auto [entry, added] = loose_.emplace(LooseCategory(feature.categories(i)), i);
    if (!added) entry->second = kUnseen;
  }
}

absl::StatusOr<double> FeatureParser::FromText(std::string_view text, DecimalMark mark) const {
  text = Trim(text);
  if (!exact_.empty()) {
    const auto entry = exact_.find(absl::string_view(text.data(), text.size()));
    if (entry != exact_.end()) return entry->second;
  }
  const ParsedNumber parsed = ParseNumber(text, mark);
  if (parsed.kind == Kind::kNumber) return FromNumber(parsed.value);
  if (exact_.empty()) return gaps_.AmongNumbers(text) ? Gap() : NotANumber(name_, text, parsed);
  return gaps_.AmongWords(text) ? Gap() : FindLoosely(LooseCategory(text, mark));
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

ColumnIndex::ColumnIndex(std::vector<std::string> columns) : columns_(std::move(columns)) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].empty()) continue;
    exact_[columns_[i]].push_back(i);
    for (const std::string& key : LooseNames(columns_[i])) loose_[key].push_back(i);
  }
}

std::vector<size_t> ColumnIndex::Candidates(const std::string& name) const {
  if (const auto entry = exact_.find(name); entry != exact_.end()) return entry->second;
  std::vector<size_t> found;
  for (const std::string& key : LooseNames(name)) {
    if (const auto entry = loose_.find(key); entry != loose_.end()) {
      found.insert(found.end(), entry->second.begin(), entry->second.end());
    }
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

absl::StatusOr<std::vector<size_t>> ColumnIndex::Find(const std::vector<std::string>& names,
                                                      const std::string& owner) const {
  // A column that one name means exactly is not there for another to mean loosely.
  std::vector<const std::string*> taken_by(columns_.size());
  for (const std::string& name : names) {
    if (const auto entry = exact_.find(name); entry != exact_.end()) {
      taken_by[entry->second[0]] = &name;
    }
  }
  std::vector<size_t> positions;
  std::vector<std::string> missing;
  for (const std::string& name : names) {
    std::vector<size_t> found = Candidates(name);
    std::erase_if(found, [&](size_t i) { return taken_by[i] && *taken_by[i] != name; });
    if (found.size() > 1) {
      return Invalid(owner, " has more than one column that could be ", Quote(name), ": columns ",
                     found[0] + 1, " and ", found[1] + 1, ", ",
                     QuoteList({columns_[found[0]], columns_[found[1]]}), "; rename one");
    }
    if (found.empty()) {
      missing.push_back(name);
    } else {
      positions.push_back(found[0]);
      taken_by[found[0]] = &name;
    }
  }
  if (missing.empty()) return positions;
  std::vector<std::string> present = columns_;
  std::erase(present, "");
  return absl::NotFoundError(absl::StrCat(owner, " has no column", missing.size() > 1 ? "s " : " ",
                                          QuoteList(missing), "; it has ", QuoteList(present)));
}

}  // namespace farpoint
