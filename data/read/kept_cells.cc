#include "data/read/kept_cells.h"

#include <algorithm>

#include "data/table/amount.h"
#include "data/table/timestamp.h"

namespace farpoint {

std::optional<std::string> RespellNumber(std::string_view text, DecimalMark read_with,
                                         NumberStyle style, bool is_code) {
  text = Trim(text);
  const bool has_other_mark = text.find(style.mark == '.' ? ',' : '.') != std::string_view::npos;
  if (!has_other_mark && text.find(style.mark) == std::string_view::npos) return std::nullopt;
  const Amount amount = ParseAmount(text, read_with);
  if (amount.kind != ParsedNumber::Kind::kNumber || (is_code && !amount.unit.empty()))
    return std::nullopt;
  const auto reads_same = [&](std::string_view spelling) {
    const Amount again = ParseAmount(spelling, style.presumed);
    return again.kind == amount.kind && again.value == amount.value;
  };
  // With both marks, as in 1,234.5, the last is the decimal one.
  if (reads_same(text) && (is_code || text[text.find_last_of(".,")] == style.mark))
    return std::nullopt;
  std::string digits = FormatNumber(amount.value);
  std::ranges::replace(digits, '.', style.mark);
  if (!reads_same(digits + amount.unit)) digits += '0';  // 1.2340 has no group of three.
  return digits + amount.unit;
}

std::optional<std::string> RespellDate(std::string_view text, const v1::Feature& feature) {
  const std::optional<Timestamp> time = ParseTimestamp(Trim(text), feature.first_year());
  if (!time || time->Seconds(v1::DATE_ORDER_UNSPECIFIED)) return std::nullopt;
  const std::optional<double> seconds = time->Seconds(feature.date_order());
  return seconds ? std::optional(FormatTimestamp(*seconds, time->utc_offset)) : std::nullopt;
}

}  // namespace farpoint
