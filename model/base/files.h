// Whole files, read within a limit and written all or nothing.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "model/base/status.h"

namespace farpoint {

// RESOURCE_EXHAUSTED if the file holds more than `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes);

// Writes beside `path` and renames, so that a failure or a kill leaves an existing file as it was.
absl::Status WriteFileAtomically(const std::string& path, std::string_view bytes);

// Whether WriteFileAtomically could succeed; worth asking before a long job.
absl::Status CheckWritable(const std::string& path);

}  // namespace farpoint
