#pragma once

#include <string>
#include <vector>

#include "base/destination.h"

namespace farpoint::cli {

// Points `destination` at --out, unless that is empty or "-". It may replace none of `inputs`.
// Ctrl-C or SIGTERM then removes the unfinished file.
absl::Status OpenOut(const std::string& out, const std::vector<std::string>& inputs,
                     Destination& destination);

}  // namespace farpoint::cli
