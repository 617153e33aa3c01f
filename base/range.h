#pragma once

#include <optional>
#include <type_traits>

#include "farpoint/status.h"

namespace farpoint {

// Checks the value of a flag. NaN is in no range.
template <typename T>
absl::Status CheckRange(const char* flag, T value, std::type_identity_t<T> least,
                        std::type_identity_t<T> most) {
  if (value >= least && value <= most) return absl::OkStatus();
  return Invalid(flag, " must be from ", least, " to ", most, ", not ", value);
}

template <typename T>
absl::Status CheckRange(const char* flag, std::optional<T> value, std::type_identity_t<T> least,
                        std::type_identity_t<T> most) {
  return value ? CheckRange(flag, *value, least, most) : absl::OkStatus();
}

}  // namespace farpoint
