// Numbers with a currency or percent sign.
#pragma once

#include <string>
#include <string_view>

#include "data/table/text.h"

namespace farpoint {

struct Amount : ParsedNumber {
  std::string unit;  // As in "$" or "%". Empty for a plain number, and for what is none.
};

// Reads all that ParseNumber does, and $1,728.74, -1.728,74 €, (CHF 12) or 51%. The value is the
// number as it is written, so 51% is 51. USD, EUR and GBP give their signs as the unit.
Amount ParseAmount(std::string_view text, DecimalMark mark);

}  // namespace farpoint
