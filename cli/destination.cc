#include "cli/destination.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

namespace farpoint::cli {

Destination::~Destination() {
  if (file_ == stdout) return;
  std::fclose(file_);
  std::remove(partial_.c_str());
}

absl::Status Destination::Open(const std::string& path) {
  std::error_code error;
  name_ = path;
  target_ = std::filesystem::weakly_canonical(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot write to " + name_);
  partial_ = absl::StrCat(target_, ".", getpid(), ".partial");
  std::FILE* file = std::fopen(partial_.c_str(), "wbe");
  if (!file) return Failure();
  file_ = file;
  struct stat old {};
  const bool failed = stat(path.c_str(), &old) == 0 && fchmod(fileno(file_), old.st_mode) != 0;
  return failed ? Failure() : absl::OkStatus();
}

absl::Status Destination::Flush() {
  return std::fflush(file_) == 0 && !std::ferror(file_) ? absl::OkStatus() : Failure();
}

absl::Status Destination::Commit() {
  const bool done = file_ == stdout || (fsync(fileno(file_)) == 0 &&
                                        std::rename(partial_.c_str(), target_.c_str()) == 0);
  return done ? absl::OkStatus() : Failure();
}

absl::Status Destination::Failure() const {
  return absl::ErrnoToStatus(errno, "cannot write to " + name_);
}

}  // namespace farpoint::cli
