#include "data/read/typed_cells.h"

#include <fmt/format.h>

#include <iterator>

#include "absl/time/civil_time.h"
#include "farpoint/rows.h"

namespace farpoint {

// A sign, 5 bits of exponent biased by 15, and 10 of fraction.
double FromHalf(uint64_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const double size = exponent == 31  ? (fraction == 0 ? HUGE_VAL : kMissing)
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(fraction + 1024, exponent - 25);
  return bits >> 15 ? -size : size;
}

Cell TimeCell(int64_t ticks, int64_t per_second, std::optional<int> utc_offset, std::string& text) {
  const int minutes = utc_offset.value_or(0) / 60;  // Text has no room for an offset's seconds.
  const absl::CivilSecond time =
      absl::CivilSecond() + WholeSeconds(ticks, per_second) + 60 * minutes;
  text.clear();
  const auto out = std::back_inserter(text);
  fmt::format_to(out, "{:04}-{:02}-{:02} {:02}:{:02}:{:02}", time.year(), time.month(), time.day(),
                 time.hour(), time.minute(), time.second());
  if (const int64_t fraction = (ticks % per_second + per_second) % per_second; fraction > 0) {
    fmt::format_to(out, ".{:09}", fraction * (1'000'000'000 / per_second));
    text.erase(text.find_last_not_of('0') + 1);
  }
  if (utc_offset) {
    fmt::format_to(out, "{}{:02}:{:02}", minutes < 0 ? '-' : '+', std::abs(minutes) / 60,
                   std::abs(minutes) % 60);
  }
  return {text};
}

}  // namespace farpoint
