#pragma once

#include <optional>
#include <type_traits>

#include "base/option_name.h"
#include "farpoint/status.h"

namespace farpoint {

// Checks the value of the option with that name, in snake case. NaN is in no range.
template <typename T>
absl::Status CheckRange(const char* name, T value, std::type_identity_t<T> least,
                        std::type_identity_t<T> most) {
  if (value >= least && value <= most) return absl::OkStatus();
  return Invalid(OptionName(name), " must be from ", least, " to ", most, ", not ", value);
}

template <typename T>
absl::Status CheckRange(const char* name, std::optional<T> value, std::type_identity_t<T> least,
                        std::type_identity_t<T> most) {
  return value ? CheckRange(name, *value, least, most) : absl::OkStatus();
}

}  // namespace farpoint
