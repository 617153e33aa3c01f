#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace farpoint::cli {

using Lines = std::vector<std::vector<std::string>>;

// Aligns cells for a terminal: the first `left` columns and those from `remarks` on to the left,
// and the others to the right. Control characters, which a name from the user's data may hold, are
// escaped.
std::string TextTable(Lines rows, size_t left = 1, size_t remarks = SIZE_MAX);

}  // namespace farpoint::cli
