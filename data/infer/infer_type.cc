#include "data/infer/infer_type.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/option_name.h"
#include "data/infer/column_roles.h"
#include "data/infer/column_signs.h"
#include "data/infer/time_column.h"
#include "data/table/amount.h"
#include "data/table/timestamp.h"
#include "farpoint/rows.h"

namespace farpoint {
namespace {

using Word = RawColumn::Word;

class Inference {
 public:
  Inference(RawColumn& column, bool is_target, const InferenceContext& context)
      : column_(column),
        context_(context),
        is_target_(is_target),
        required_(is_target || !context.options.features.empty()) {
    typed_.feature.set_name(column.name());
  }

  absl::StatusOr<TypedColumn> Infer() {
    const auto is_gap = [&](const Word& word) { return column_.gaps().AmongNumbers(word.text); };
    if (std::ranges::all_of(column_.words(), is_gap)) return FromNumbers();
    if (HoldsAmounts()) return FromAmounts();
    if (!is_target_ || HasManyWords(column_)) {
      FARPOINT_ASSIGN_OR_RETURN(std::optional<TypedColumn> times,
                                InferTimestamps(column_, context_));
      if (times && is_target_) return Unfit("looks like a timestamp");
      if (times) return *std::move(times);
    }
    if (HasStrayWords(column_))
      return StrayWord(*std::ranges::find_if_not(column_.words(), is_gap));
    if (HoldsQuantities(column_)) {
      return Unfit("holds numbers with units", "move the unit to the header, or ");
    }
    if (!required_ && HoldsFreeText(column_)) return LeftOut("free text");
    return Categories(false);
  }

  absl::StatusOr<TypedColumn> Categories(bool declared) {
    required_ |= declared;
    if (NaIsCategory()) {
      column_.KeepNa();
      typed_.feature.set_may_be_missing(true);  // In case it was a gap after all.
      typed_.detail = "; \"NA\" is one of them, unless " + OptionName("na_values") + " names it";
    }
    if (column_.words().size() > kMaxCategories) return TooMany();
    std::vector<std::string> names;  // Of the words, and then of the different codes.
    for (const Word& word : column_.words()) names.push_back(word.text);
    if (!declared) MergeSpellings(names);
    typed_.feature.set_one_spelling(
        !names.empty() && std::ranges::equal(names, column_.words(), {}, {}, &Word::text));
    std::vector<double> values = column_.values();
    if (!AppendCodes(declared || column_.words().empty(), names, values)) return TooMany();

    std::vector<std::string> categories = names;
    SortCategories(categories);
    categories.erase(std::unique(categories.begin(), categories.end()), categories.end());
    if (is_target_ && categories.size() > kMaxClasses) return TooMany();
    absl::flat_hash_map<std::string, size_t> ranks;
    for (const std::string& category : categories) ranks.emplace(category, ranks.size());
    std::vector<size_t> rank_of_name, counts(categories.size());
    rank_of_name.reserve(names.size());
    for (const std::string& name : names) rank_of_name.push_back(ranks[name]);
    for (double& value : values) {
      if (std::isnan(value)) continue;
      value = rank_of_name[static_cast<size_t>(value)];
      ++counts[static_cast<size_t>(value)];
    }

    typed_.is_identifier = !required_ && SeldomRepeats(counts);
    if (typed_.is_identifier) return LeftOut("an identifier");
    const size_t cells = column_.word_cells();
    if (is_target_ && !declared && cells > 0 && counts.size() >= kManyValues &&
        2 * counts.size() > cells + column_.number_cells()) {
      return Unfit("looks like an identifier");
    }
    typed_.feature.mutable_categories()->Add(categories.begin(), categories.end());
    typed_.values = std::move(values);
    typed_.detail = Count(categories.size(), "value") + typed_.detail;
    return std::move(typed_);
  }

 private:
  bool NaIsCategory() const {
    return column_.na_cells() > 0 && column_.number_cells() == 0 && column_.word_cells() > 0 &&
           std::ranges::count(context_.options.na_values, "NA") == 0 &&
           std::ranges::all_of(column_.words(), IsPlaceCode, &Word::text);
  }

  // Whether most of its words are numbers with a currency or percent sign. A few different words
  // must all be so, with one sign; and as a target they are classes.
  bool HoldsAmounts() const {
    std::set<std::string> units;
    size_t amounts = 0, others = 0;
    for (const Word& word : column_.words()) {
      if (column_.gaps().AmongNumbers(word.text)) continue;
      const std::string unit = ParseAmount(word.text, DecimalMark::kPoint).unit;
      ++(unit.empty() ? others : amounts);
      units.insert(unit);
    }
    if (HasManyWords(column_)) return amounts > others;
    return others == 0 && units.size() == 1 &&
           (!is_target_ || context_.options.task == v1::TASK_REGRESSION);
  }

  absl::StatusOr<TypedColumn> FromAmounts() {
    std::string& unit = *typed_.feature.mutable_unit();
    for (const Word& word : column_.words()) {
      if (column_.gaps().AmongNumbers(word.text)) continue;
      if (std::isnan(word.amount)) return StrayWord(word);
      const std::string own = ParseAmount(word.text, DecimalMark::kPoint).unit;
      if (unit.empty()) unit = own;
      if (own == unit) continue;
      return AtWord(
          word, Invalid("column ", Quote(column_.name()), " holds ", Quote(word.text),
                        ", but above it is in ", Quote(unit), "; convert the column to one unit"));
    }
    for (size_t row = 0; row < column_.size() && unit == "%"; ++row) {
      if (!column_.is_number(row) || column_.values()[row] == 0) continue;
      return Invalid(
          context_.origins.Place(row), ": column ", Quote(column_.name()), " holds ",
          column_.Code(row),
          " among percentages, which could be one or a fraction; write all with % or none");
    }
    column_.ResolveWords();
    typed_.values = column_.values();
    typed_.detail = "in " + unit;
    return std::move(typed_);
  }

  // The column's only words are gaps, such as "None".
  absl::StatusOr<TypedColumn> FromNumbers() {
    column_.ResolveWords();
    const bool plain = is_target_ || column_.number_cells() == 0 ||
                       std::ranges::count(context_.options.numeric, column_.name()) > 0;
    const bool times = !plain && HoldsNumericTimes(column_);
    if (!plain && !times && HoldsCodes(column_)) return Categories(false);
    // A target's cells stay, in case its numbers turn out to be classes.
    typed_.values = is_target_ ? column_.values() : column_.TakeValues();
    if (times) {
      for (double& value : typed_.values) value = UnixSeconds(value);
    }
    return times ? AsTimestamps(std::move(typed_)) : std::move(typed_);
  }

  // Gives all spellings of a word the name of the most common one. In short codes letter case often
  // matters, as in "a" and "A" or "Co" and "CO", so those stay apart, unless they all say yes or
  // no.
  void MergeSpellings(std::vector<std::string>& names) {
    const auto& words = column_.words();
    const bool codes = std::ranges::any_of(words, [](const Word& word) {
      if (word.text.size() > 2) return false;
      const std::string key = LooseCategory(word.text);
      return key != "y" && key != "n" && key != "no";
    });
    std::vector<std::string> keys;
    absl::flat_hash_map<std::string, size_t> usual;
    for (const Word& word : words) {
      keys.push_back(codes && word.text.size() <= 2 ? word.text : "~" + LooseCategory(word.text));
      size_t& best = usual.try_emplace(keys.back(), keys.size() - 1).first->second;
      if (word.count > words[best].count) best = keys.size() - 1;
    }
    std::string remark;
    for (size_t i = 0; i < words.size(); ++i) {
      names[i] = words[usual[keys[i]]].text;
      if (names[i] == words[i].text) continue;
      remark = absl::StrCat("; read ", Quote(words[i].text, 20), " as ", Quote(names[i], 20),
                            " and the like, which ", OptionName("categorical"), " keeps apart");
    }
    typed_.detail += remark;
  }

  // Appends a name for each different number, and puts its index in `values`. A code is named by
  // its value, as 1 for 1.0, unless that would merge two or lose digits. False if there are too
  // many.
  bool AppendCodes(bool keep_zeros, std::vector<std::string>& names, std::vector<double>& values) {
    absl::flat_hash_map<std::string, size_t> indices, uses;
    for (size_t row = 0; row < values.size(); ++row) {
      if (!column_.is_number(row)) continue;
      const auto [entry, added] = indices.try_emplace(column_.Code(row), names.size());
      if (added) {
        const std::string& code = entry->first;
        const bool in_full = (keep_zeros && IsDigits(code)) || IsLongCode(code);
        names.push_back(in_full ? code : FormatNumber(values[row]));
        ++uses[names.back()];
        if (names.size() > kMaxCategories) return false;
      }
      values[row] = entry->second;
    }
    for (const auto& [code, index] : indices) {
      if (uses[names[index]] > 1) names[index] = code;
    }
    return true;
  }

  TypedColumn LeftOut(const std::string& what, const std::string& remedy = HowToKeep()) {
    typed_.LeaveOut(what + remedy);
    return std::move(typed_);
  }

  absl::StatusOr<TypedColumn> TooMany() {
    if (required_) return TooManyValues(column_, is_target_, context_.table);
    typed_.is_identifier = true;
    return LeftOut(
        absl::StrCat("an identifier, or more than the limit of ", kMaxCategories, " categories"),
        "");
  }

  absl::Status AtWord(const Word& word, const absl::Status& status) const {
    return At(context_.origins.Place(word.first_row), status);
  }

  std::string OptionForCategories() const {
    return is_target_ ? OptionName("task", "classification") : OptionName("categorical");
  }

  absl::Status StrayWord(const Word& stray) const {
    const ParsedNumber parsed = ParseAmount(stray.text, DecimalMark::kUnknown);
    const absl::Status fault = NotANumber(column_.name(), stray.text, parsed);
    if (parsed.kind == ParsedNumber::Kind::kAmbiguous) return AtWord(stray, fault);
    const bool may_be_unit = column_.is_word(0) && column_.word_cells() == 1 &&
                             parsed.kind == ParsedNumber::Kind::kOther && stray.text[0] != '#' &&
                             std::ranges::none_of(stray.text, absl::ascii_isdigit);
    return AtWord(stray,
                  Invalid(fault.message(),
                          may_be_unit ? "; delete the line if it holds units" : "; correct it",
                          ", or use ", OptionName("na_values"), " if it marks a gap, or ",
                          OptionForCategories(), " if the numbers are codes"));
  }

  absl::Status Unfit(const char* what, const char* remedy = "") const {
    return Invalid(context_.table, ": column ", Quote(column_.name()), " ", what, " (",
                   Quote(column_.words()[0].text), "); ", remedy,
                   is_target_ ? "choose another target" : "use " + OptionName("ignore"), ", or ",
                   OptionForCategories(), " if these are categories");
  }

  RawColumn& column_;
  const InferenceContext& context_;
  bool is_target_;
  bool required_;  // Whether it must be used, even if it looks like an identifier.
  TypedColumn typed_;
};

}  // namespace

absl::StatusOr<TypedColumn> InferFeature(RawColumn& column, bool categorical,
                                         const InferenceContext& context) {
  Inference inference(column, false, context);
  return categorical ? inference.Categories(true) : inference.Infer();
}

absl::StatusOr<TypedColumn> InferTarget(RawColumn& column, bool categorical,
                                        const InferenceContext& context) {
  Inference inference(column, true, context);
  return categorical ? inference.Categories(true) : inference.Infer();
}

absl::StatusOr<TypedColumn> NumbersAsClasses(RawColumn& column, const InferenceContext& context) {
  return Inference(column, true, context).Categories(false);
}

absl::Status TooManyValues(const RawColumn& column, bool is_target, const std::string& table) {
  return Invalid(
      table, ": column ", Quote(column.name()), " has more than the limit of ",
      is_target ? kMaxClasses : kMaxCategories,
      is_target ? " classes"
                : " categories; if it is an identifier, leave it out with " + OptionName("ignore"));
}

}  // namespace farpoint
