#include "base/destination.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/files.h"

namespace farpoint {
namespace {

// Gives `file` the permissions of the one at `path`, if there is one, and its owners if allowed.
void InheritAccess(const std::string& path, int file) {
  struct stat old;
  if (stat(path.c_str(), &old) != 0) return;
  const bool same_group =
      fchown(file, old.st_uid, old.st_gid) == 0 || fchown(file, -1, old.st_gid) == 0;
  // Another group gets no more than everyone had.
  const mode_t group = same_group ? S_IRWXG : (old.st_mode & S_IRWXO) << 3;
  fchmod(file, old.st_mode & (S_IRWXU | group | S_IRWXO));
}

}  // namespace

Destination::~Destination() {
  if (file_ == stdout) return;
  std::fclose(file_);
  std::remove(partial_.c_str());
}

absl::Status Destination::Open(const std::string& path) {
  name_ = path;
  target_ = Resolved(path);
  partial_ = absl::StrCat(target_, ".", getpid(), ".partial");
  std::FILE* file = std::fopen(partial_.c_str(), "wbe");
  if (!file) return Failure();
  file_ = file;
  InheritAccess(target_, descriptor());
  return absl::OkStatus();
}

absl::Status Destination::Flush() {
  return std::fflush(file_) == 0 && !std::ferror(file_) ? absl::OkStatus() : Failure();
}

absl::Status Destination::Commit() {
  FARPOINT_RETURN_IF_ERROR(Flush());
  const bool done = file_ == stdout || (fsync(descriptor()) == 0 &&
                                        std::rename(partial_.c_str(), target_.c_str()) == 0);
  return done ? absl::OkStatus() : Failure();
}

absl::Status Destination::Failure() const {
  return absl::ErrnoToStatus(errno, "cannot write to " + name_);
}

}  // namespace farpoint
