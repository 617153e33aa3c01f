#include "base/figure.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"

namespace farpoint {

std::string Figure(double value) {
  if (std::isnan(value)) return "-";
  if (value == 0) return "0";
  std::string scientific = absl::StrFormat("%.2e", value);
  double rounded = 0;
  if (!absl::SimpleAtod(scientific, &rounded)) return scientific;
  const double exponent = std::floor(std::log10(std::abs(rounded)));
  if (exponent < -4 || exponent > 8) return scientific;
  return absl::StrFormat("%.*f", std::max(0, 2 - static_cast<int>(exponent)), rounded);
}

}  // namespace farpoint
