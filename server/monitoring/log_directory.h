#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "farpoint/status.h"
#include "server/repository/served_model.h"

namespace farpoint::server {

// A private directory of JSON Lines files, NAME-TIME-vVERSION-RANDOM.jsonl, within a limit on their
// total size. Replicas may share it, and any file may be moved or removed at any time.
class LogDirectory {
 public:
  static absl::StatusOr<LogDirectory> Open(const std::string& path, size_t max_bytes);

  // Appends whole lines to the model's current file, and takes each from `lines` once it is
  // written. The oldest files are removed to make room.
  absl::Status Append(const ServedModel& model, std::string_view& lines);

 private:
  LogDirectory(const std::string& path, size_t max_bytes) : path_(path), max_bytes_(max_bytes) {}

  absl::Status Create() const;
  // The file to append to. A new one begins each day, and when the last is full or gone.
  std::filesystem::path CurrentFile(const ServedModel& model);
  absl::Status MakeRoom(size_t bytes, const std::filesystem::path& current) const;
  size_t max_file_bytes() const { return max_bytes_ / 16; }

  std::filesystem::path path_;
  size_t max_bytes_;
  std::string day_;
  std::map<std::string, std::filesystem::path> current_;  // By model, version and checksum.
};

}  // namespace farpoint::server
