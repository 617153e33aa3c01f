#include "model/calibration/conformal.h"

#include <cmath>

#include "absl/strings/str_format.h"

namespace farpoint {

double RowsForRate(double rate) { return std::ceil(1 / rate - 1 - 1e-9); }

absl::Status CheckRate(double false_alarm_rate, size_t rows) {
  if (!(false_alarm_rate > 0 && false_alarm_rate < 1)) {
    return Invalid("a false-alarm rate lies between 0 and 1, and ", false_alarm_rate, " does not");
  }
  if (false_alarm_rate >= LowestRate(rows)) return absl::OkStatus();
  return Invalid(absl::StrFormat(
      "a false-alarm rate of %g needs at least %.0f calibration rows, and there are %d",
      false_alarm_rate, RowsForRate(false_alarm_rate), rows));
}

}  // namespace farpoint
