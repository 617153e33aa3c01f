#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "farpoint/status.h"

namespace farpoint {

// Where output goes: standard output, or a file that takes its name only once it is
// whole, so that a failure leaves an earlier one as it was.
class Destination {
 public:
  Destination() = default;
  Destination(const Destination&) = delete;
  ~Destination();

  // An existing file keeps its permissions and owners, and a link stays a link.
  absl::Status Open(const std::string& path);

  void Write(std::string_view text) { std::fwrite(text.data(), 1, text.size(), file_); }
  int descriptor() const { return fileno(file_); }
  // The file that is being written, if any.
  const std::string& partial() const { return partial_; }
  absl::Status Flush();
  absl::Status Commit();

 private:
  absl::Status Failure() const;

  std::FILE* file_ = stdout;
  std::string name_ = "standard output", target_, partial_;
};

}  // namespace farpoint
