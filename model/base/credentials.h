// The secret files that the server and its clients read. An empty path gives empty text, and no
// message quotes a file.
#pragma once

#include <string>

#include "model/base/status.h"

namespace farpoint {

// A certificate, a chain or a key.
absl::StatusOr<std::string> ReadPem(const std::string& path);

// A bearer token, without the white space around it.
absl::StatusOr<std::string> ReadToken(const std::string& path);

}  // namespace farpoint
