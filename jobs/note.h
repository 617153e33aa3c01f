#pragma once

#include <functional>
#include <string>

namespace farpoint {

// Tells the user something that is no failure.
using Note = std::function<void(const std::string&)>;

}  // namespace farpoint
