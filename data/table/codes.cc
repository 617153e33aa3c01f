#include "data/table/codes.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "data/table/text.h"

namespace farpoint {

Padding Padding::Of(std::string_view text, double value) {
  if (text.size() < 2 || (text.front() != '0' && text.back() != '0')) return {};
  const bool whole = value == std::trunc(value);
  if (whole ? !IsDigits(text) : text.find_first_of("eE") != std::string_view::npos) return {};
  Padding padding;
  for (size_t i = 1; i < text.size() && text[i - 1] == '0' && absl::ascii_isdigit(text[i]); ++i) {
    ++padding.leading;
  }
  if (!whole) padding.trailing = text.size() - 1 - text.find_last_not_of('0');
  return padding;
}

std::string Padding::Spell(double value) const {
  return std::string(leading, '0') + FormatNumber(value) + std::string(trailing, '0');
}

bool IsDigits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

bool IsPaddedCode(std::string_view text) {
  return text.size() > 1 && text[0] == '0' && IsDigits(text);
}

bool IsLongCode(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return text.size() > std::numeric_limits<double>::digits10 && IsDigits(text);
}

void SortCategories(std::vector<std::string>& categories) {
  std::vector<std::tuple<ParsedNumber::Kind, double, std::string>> keys;
  keys.reserve(categories.size());
  for (std::string& category : categories) {
    const ParsedNumber parsed = ParseNumber(category, DecimalMark::kPoint);
    keys.emplace_back(parsed.kind, parsed.value, std::move(category));
  }
  std::ranges::sort(keys);
  for (size_t i = 0; i < keys.size(); ++i) categories[i] = std::move(std::get<2>(keys[i]));
}

}  // namespace farpoint
