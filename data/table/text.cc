#include "data/table/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace farpoint {
namespace {

using Kind = ParsedNumber::Kind;

bool IsAscii(std::string_view text) {
  uint64_t bits = 0;
  for (uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    bits |= word;
  }
  for (const unsigned char c : text) bits |= c;
  return (bits & 0x8080808080808080) == 0;
}

// Out of line, like ParseStyled, so that the usual cell pays for none of it.
[[gnu::noinline]] std::string_view TrimSlowly(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space :
         {" ", "\t", "\n", "\r", "\u00a0", "\u200b", "\u202f", "\u3000", "\ufeff"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

const utf8proc_uint8_t* Bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

// A number as C writes it.
std::optional<double> ParsePlain(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (text.empty() || end != text.data() + text.size() || std::isnan(value)) return std::nullopt;
  // Out of range, strtod tells infinity from zero.
  return error == std::errc() ? value : std::strtod(std::string(text).c_str(), nullptr);
}

// An unsigned number with the given decimal mark, whose whole part may be grouped in threes.
std::optional<double> ParseGrouped(std::string text, char decimal) {
  if (text.starts_with('-')) return std::nullopt;
  const size_t whole = std::min(text.find_first_of({decimal, 'e'}), text.size());
  const size_t first = text.find_first_not_of("0123456789");
  if (first < whole) {
    const char group = text[first];
    if (std::string_view(".,' ").find(group) == std::string_view::npos || first == 0 || first > 3 ||
        text[0] == '0' || (whole - first) % 4 != 0) {
      return std::nullopt;
    }
    for (size_t i = first; i < whole; ++i) {
      if ((i - first) % 4 == 0 ? text[i] != group : !absl::ascii_isdigit(text[i])) {
        return std::nullopt;
      }
    }
    text.erase(std::remove(text.begin(), text.begin() + whole, group), text.begin() + whole);
  }
  std::replace(text.begin(), text.end(), decimal, '.');
  return ParsePlain(text);
}

// Takes the sign off `text`.
double TakeSign(std::string_view& text) {
  if (text.starts_with('(') && text.ends_with(')')) {
    text = text.substr(1, text.size() - 2);
    return -1;
  }
  if (text.starts_with('-') || text.starts_with('+')) {
    const double sign = text[0] == '-' ? -1 : 1;
    text.remove_prefix(1);
    return sign;
  }
  if (!text.ends_with('-')) return 1;
  text.remove_suffix(1);
  return -1;
}

bool ReadsPoint(DecimalMark mark) {
  return mark == DecimalMark::kPoint || mark == DecimalMark::kLikelyPoint;
}

[[gnu::noinline]] ParsedNumber ParseStyled(std::string_view text, DecimalMark mark) {
  if (text.empty()) return {};
  if (absl::ascii_isalpha(text[text[0] == '-' && text.size() > 1 ? 1 : 0])) {
    const auto infinity = ParsePlain(text);
    return infinity ? ParsedNumber{Kind::kNumber, *infinity} : ParsedNumber{};
  }
  // Folding would make a digit of a superscript, as in 10².
  for (const char* superscript : {"¹", "²", "³", "\xe2\x81"}) {
    if (text.find(superscript) != std::string_view::npos) return {};
  }
  std::string folded = FoldCase(text);
  if (!IsAscii(folded)) absl::StrReplaceAll({{"−", "-"}, {"’", "'"}}, &folded);
  std::string_view digits = folded;
  const double sign = TakeSign(digits);
  const auto with_point = ParseGrouped(std::string(digits), '.');
  const auto with_comma = ParseGrouped(std::string(digits), ',');
  if (!with_point && !with_comma) return {};
  if (!with_comma || with_point == with_comma) return {Kind::kNumber, sign * *with_point};
  if (!with_point || mark == DecimalMark::kComma) return {Kind::kNumber, sign * *with_comma};
  if (mark == DecimalMark::kPoint ||
      (ReadsPoint(mark) && digits.find(',') == std::string_view::npos)) {
    return {Kind::kNumber, sign * *with_point};
  }
  return {Kind::kAmbiguous};
}

}  // namespace

ParsedNumber ParseNumber(std::string_view text, DecimalMark mark) {
  if (ReadsPoint(mark) || text.find('.') == std::string_view::npos) {
    if (const auto plain = ParsePlain(text)) return {Kind::kNumber, *plain};
  }
  return ParseStyled(text, mark);
}

std::string FormatNumber(double value) {
  if (std::abs(value) < 1e18 && value == std::trunc(value)) {
    return absl::StrCat(static_cast<int64_t>(value));
  }
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

std::string_view Trim(std::string_view text) {
  const auto visible = [](char c) { return c > ' ' && c < 0x7f; };
  return text.empty() || (visible(text.front()) && visible(text.back())) ? text : TrimSlowly(text);
}

bool IsFormula(std::string_view text) {
  const std::string_view bare =
      Trim(text.substr(std::min(text.find_first_not_of('\''), text.size())));
  if (bare.empty() || std::string_view("=+-@").find(bare[0]) == std::string_view::npos)
    return false;
  const ParsedNumber parsed = ParseNumber(bare, DecimalMark::kPoint);
  return parsed.kind != Kind::kNumber || std::isinf(parsed.value);
}

bool IsUtf8(std::string_view text) {
  return IsAscii(text) || utf8proc_decompose(Bytes(text), text.size(), nullptr, 0, {}) >= 0;
}

void AppendUtf8(uint32_t code_point, std::string& text) {
  std::array<utf8proc_uint8_t, 4> bytes = {0xff};
  const auto size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code_point), bytes.data());
  text.append(bytes.begin(), bytes.begin() + std::max<utf8proc_ssize_t>(size, 1));
}

std::string FoldCase(std::string_view text) {
  std::string copy(text);
  if (IsAscii(text)) return absl::AsciiStrToLower(copy);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> folded(
      utf8proc_NFKC_Casefold(Bytes(copy)), std::free);
  return folded ? reinterpret_cast<const char*>(folded.get()) : copy;
}

std::string Respace(const std::string& text, const char* spaces, const char* joint) {
  return absl::StrJoin(absl::StrSplit(text, absl::ByAnyChar(spaces), absl::SkipEmpty()), joint);
}

std::string Quote(std::string_view text, size_t max_bytes) {
  size_t size = std::min(text.size(), max_bytes);
  while (size > 0 && size < text.size() && (text[size] & 0xc0) == 0x80) --size;
  const std::string shown(text.substr(0, size));
  return absl::StrCat("\"", IsUtf8(shown) ? absl::Utf8SafeCEscape(shown) : absl::CEscape(shown),
                      size < text.size() ? "...\"" : "\"");
}

std::string QuoteList(const std::vector<std::string>& texts) {
  const size_t shown = texts.size() > 20 ? 16 : texts.size();
  std::string list;
  for (size_t i = 0; i < shown; ++i) {
    absl::StrAppend(&list, i == 0 ? "" : i + 1 == texts.size() ? " and " : ", ", Quote(texts[i]));
  }
  if (shown < texts.size()) absl::StrAppend(&list, " and ", texts.size() - shown, " more");
  return texts.empty() ? "none" : list;
}

std::string Count(size_t count, const std::string& noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace farpoint
