// Errors are values. These helpers pass them up.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

// Returns the status of `expression` unless it is OK.
#define FARPOINT_RETURN_IF_ERROR(expression)                  \
  do {                                                        \
    if (absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                         \
    }                                                         \
  } while (false)

// Moves the value of an absl::StatusOr into `declaration`, or returns its status.
#define FARPOINT_ASSIGN_OR_RETURN(declaration, expression) \
  FARPOINT_ASSIGN_THROUGH(FARPOINT_JOIN(result_, __LINE__), declaration, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): these arguments are declarations.
#define FARPOINT_ASSIGN_THROUGH(result, declaration, expression) \
  auto result = (expression);                                    \
  if (!result.ok()) return result.status();                      \
  declaration = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define FARPOINT_JOIN(a, b) FARPOINT_PASTE(a, b)
#define FARPOINT_PASTE(a, b) a##b

namespace farpoint {

// An INVALID_ARGUMENT status whose message joins `parts`.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// `status` with `place` in front of its message, as in "readings.csv: ...".
inline absl::Status At(const std::string& place, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(place, ": ", status.message())};
}

}  // namespace farpoint
