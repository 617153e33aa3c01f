#include "data/read/typed_cells.h"

#include "absl/time/time.h"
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
  const absl::Time time = absl::UnixEpoch() + absl::Seconds(ticks) / per_second;
  text = absl::FormatTime(utc_offset ? "%E4Y-%m-%d %H:%M:%E*S%Ez" : "%E4Y-%m-%d %H:%M:%E*S", time,
                          absl::FixedTimeZone(60 * minutes));
  return {text};
}

}  // namespace farpoint
