// Whole files, read within a limit and written all or nothing.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/access.h"
#include "farpoint/status.h"

namespace farpoint {

// RESOURCE_EXHAUSTED if the file holds more than `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes);

// A file that holds one value, without the byte order mark and white space that editors add.
absl::StatusOr<std::string> ReadValue(const std::string& path, size_t max_bytes);

// The file that writing to `path` makes or changes: the end of its links, which need not exist.
std::string Resolved(const std::string& path);

// Writes beside `path` and renames, so that a failure or a kill leaves an existing file as it was.
// Its permissions are as Destination sets them. If `backup` names a file, the existing one goes
// there, and neither name changes until both files are whole.
absl::Status WriteFileAtomically(const std::string& path, std::string_view bytes,
                                 const Access& sources = {}, const std::string& backup = "");

// Whether WriteFileAtomically could succeed, and would replace none of `others`, which need not
// exist yet. Worth asking before a long job.
absl::Status CheckWritable(const std::string& path, const std::vector<std::string>& others = {});

}  // namespace farpoint
