#pragma once

#include <string>

namespace farpoint {

// `value` for people to read, with three significant digits: 0.0120, 1.20 or 12300. Only a tiny or
// a huge one has an exponent. NaN is "-".
std::string Figure(double value);

}  // namespace farpoint
