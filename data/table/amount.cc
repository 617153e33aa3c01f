#include "data/table/amount.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace farpoint {
namespace {

constexpr auto kUnitWords =
    std::to_array<std::string_view>({"%", "CHF", "JPY", "CNY", "INR", "CAD", "AUD", "NZD", "BRL",
                                     "MXN", "SEK", "NOK", "DKK", "PLN", "CZK", "kr", "zł", "Kč"});

// One of kUnitWords, or any of Unicode's currency signs after a country's letters, as in R$.
bool IsUnitSign(std::string_view unit) {
  if (std::ranges::count(kUnitWords, unit) > 0) return true;
  const size_t letters = std::ranges::find_if_not(unit, absl::ascii_isupper) - unit.begin();
  unit.remove_prefix(letters);
  utf8proc_int32_t sign = 0;
  return letters <= 2 && !unit.empty() &&
         utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(unit.data()), std::ssize(unit),
                          &sign) == std::ssize(unit) &&
         utf8proc_category(sign) == UTF8PROC_CATEGORY_SC;
}

// What stands before or after the digits, without signs and brackets.
std::string UnitIn(std::string_view affix) {
  return std::string(Trim(absl::StrReplaceAll(
      std::string(affix), {{"-", ""}, {"−", ""}, {"+", ""}, {"(", ""}, {")", ""}, {".", ""}})));
}

}  // namespace

Amount ParseAmount(std::string_view text, DecimalMark mark) {
  constexpr size_t kLongestAffix = 12;
  const ParsedNumber plain = ParseNumber(text, mark);
  if (plain.kind != ParsedNumber::Kind::kOther) return {plain};
  const size_t begin = text.find_first_of("0123456789"), end = text.find_last_of("0123456789") + 1;
  if (begin > kLongestAffix || text.size() - end > kLongestAffix) return {};
  std::string unit = UnitIn(text.substr(0, begin));
  const bool leads = !unit.empty();
  if (!leads) unit = UnitIn(text.substr(end));
  const size_t at = leads ? text.find(unit) : text.rfind(unit);
  if (at == std::string_view::npos) return {};
  const std::string number =
      std::string(Trim(text.substr(0, at))).append(Trim(text.substr(at + unit.size())));
  absl::StrReplaceAll({{"US$", "$"}, {"USD", "$"}, {"EUR", "€"}, {"GBP", "£"}}, &unit);
  if (!IsUnitSign(unit)) return {};
  // Where the mark is in doubt, $1,728 has the custom of its sign, and 1.728 € has none.
  if (mark == DecimalMark::kLikelyPoint && unit != "%") {
    const bool point = unit == "$" || unit == "£" || unit == "¥" || unit == "₹";
    mark = point ? DecimalMark::kPoint : DecimalMark::kUnknown;
  }
  const ParsedNumber parsed = ParseNumber(number, mark);
  return parsed.kind == ParsedNumber::Kind::kOther ? Amount{} : Amount{parsed, std::move(unit)};
}

}  // namespace farpoint
