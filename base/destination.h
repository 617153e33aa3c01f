#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "base/access.h"
#include "farpoint/status.h"

namespace farpoint {

// Where output goes: standard output, or a file that takes its name only once it is
// whole, so that a failure leaves an earlier one as it was.
class Destination {
 public:
  Destination() = default;
  Destination(const Destination&) = delete;
  ~Destination();

  // An existing file keeps its owners and its permissions, as far as those of `sources` allow, and
  // a link stays a link.
  absl::Status Open(const std::string& path, const Access& sources = {});

  void Write(std::string_view text);
  int descriptor() const { return fileno(file_); }
  // The file that is being written, if any.
  const std::string& partial() const { return partial_; }
  absl::Status Flush();
  // Puts all that was written on the disk. After it, Commit needs no more room.
  absl::Status Sync();
  absl::Status Commit();

 private:
  absl::Status Failure();

  std::FILE* file_ = stdout;
  std::string name_ = "standard output", target_, partial_;
  int error_ = 0;  // Of the first write that failed.
};

}  // namespace farpoint
