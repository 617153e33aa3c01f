// Where models lie:
//
//   DIR/NAME/VERSION/model.farpoint    DIR/NAME/default_version    DIR/NAME.farpoint
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "farpoint/status.h"

namespace farpoint::server {

struct ModelPaths {
  std::map<int64_t, std::string> versions;  // A version's file need not exist yet.
  std::string default_version;              // Empty for a plain file.
  std::vector<std::string> misplaced;       // What looks like a model, but lies where none is read.
  absl::Status scan;                        // Unless it is OK, `versions` says nothing.
};

// The models in `directory`, by name. Hidden names are passed over.
absl::StatusOr<std::map<std::string, ModelPaths>> ScanDirectory(const std::string& directory);

// The one model of a plain file: it bears the file's stem, and has version 1.
std::map<std::string, ModelPaths> PlainFile(const std::string& path);

// A whole number that is not negative, or nothing.
std::optional<int64_t> ParseVersion(std::string_view text);
// NOT_FOUND, for a request whose version is not one.
absl::Status NoSuchVersion(const std::string& text);

// Differs once a file has been written to, replaced, or had its permissions changed.
using FileStamp = std::array<int64_t, 4>;

// Fails unless `path` is a regular file, and with NOT_FOUND only if it is known that nothing is
// there.
absl::StatusOr<FileStamp> StampOf(const std::string& path);

}  // namespace farpoint::server
