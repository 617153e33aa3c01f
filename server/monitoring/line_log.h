#pragma once

#include <cstddef>
#include <string>

#include "farpoint/status.h"

namespace farpoint::server {

// A private file of whole lines. When it is half full, it replaces a second one: rows.1.jsonl for
// rows.jsonl. It is opened for each write, so it may be removed at any time.
class LineLog {
 public:
  // The two files together stay within `max_bytes`.
  static absl::StatusOr<LineLog> Open(const std::string& path, size_t max_bytes);

  // A line that cannot be written is lost, with one warning until a line can be again.
  void Append(const std::string& line);

 private:
  LineLog(const std::string& path, size_t max_bytes);
  absl::Status Write(const std::string& text) const;

  std::string path_, older_path_;
  size_t max_file_bytes_;
  bool failing_ = false;
};

}  // namespace farpoint::server
