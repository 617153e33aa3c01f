#pragma once

#include <cstdio>
#include <string>

#include "farpoint/status.h"

namespace farpoint::cli {

// Where a stream of answers goes: standard output, or a file that takes its name only once it is
// whole, so that a failure leaves an earlier one as it was.
class Destination {
 public:
  Destination() = default;
  Destination(const Destination&) = delete;
  ~Destination();

  // An existing file keeps its permissions, and a link stays a link.
  absl::Status Open(const std::string& path);

  void Write(const std::string& text) { std::fwrite(text.data(), 1, text.size(), file_); }
  int descriptor() const { return fileno(file_); }
  absl::Status Flush();
  absl::Status Commit();

 private:
  absl::Status Failure() const;

  std::FILE* file_ = stdout;
  std::string name_ = "standard output", target_, partial_;
};

}  // namespace farpoint::cli
