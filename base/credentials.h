// The secret files that the server and its clients read. An empty path gives empty text, and no
// message quotes a file.
#pragma once

#include <string>

#include "farpoint/status.h"

namespace farpoint {

// PEM text.
absl::StatusOr<std::string> ReadCertificates(const std::string& path);
absl::StatusOr<std::string> ReadPrivateKey(const std::string& path);

// A bearer token, without the white space around it.
absl::StatusOr<std::string> ReadToken(const std::string& path);

}  // namespace farpoint
