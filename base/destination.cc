#include "base/destination.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/files.h"

namespace farpoint {
namespace {

// Gives `file` the permissions of the one at `path`, and its owners if allowed; or else those that
// a new file gets there, which a probe shows.
void SetAccess(const std::string& path, const std::string& probe, const Access& sources, int file) {
  struct stat old, own;
  if (stat(path.c_str(), &old) != 0) {
    const int made = open(probe.c_str(), O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (made < 0) return;
    fstat(made, &old);
    close(made);
    unlink(probe.c_str());
  }
  const bool same_group =
      fchown(file, old.st_uid, old.st_gid) == 0 || fchown(file, -1, old.st_gid) == 0;
  // Another group gets no more than everyone had.
  const mode_t group = same_group ? S_IRWXG : (old.st_mode & S_IRWXO) << 3;
  fstat(file, &own);
  fchmod(file, sources.Restrict(old.st_mode & (S_IRWXU | group | S_IRWXO), own.st_gid));
}

}  // namespace

Destination::~Destination() {
  if (file_ == stdout) return;
  std::fclose(file_);
  std::remove(partial_.c_str());
}

absl::Status Destination::Open(const std::string& path, const Access& sources) {
  name_ = path;
  target_ = Resolved(path);
  partial_ = target_ + ".XXXXXX.partial";
  const int made =
      mkostemps(partial_.data(), sizeof(".partial") - 1, O_CLOEXEC);  // Private at first.
  if (made < 0) return Failure();
  file_ = fdopen(made, "wb");
  SetAccess(target_, partial_ + "~", sources, made);
  return absl::OkStatus();
}

void Destination::Write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), file_) < text.size() && error_ == 0) error_ = errno;
}

absl::Status Destination::Flush() {
  return error_ == 0 && std::fflush(file_) == 0 ? absl::OkStatus() : Failure();
}

absl::Status Destination::Sync() {
  FARPOINT_RETURN_IF_ERROR(Flush());
  return file_ == stdout || fsync(descriptor()) == 0 ? absl::OkStatus() : Failure();
}

absl::Status Destination::Commit() {
  FARPOINT_RETURN_IF_ERROR(Sync());
  return file_ == stdout || std::rename(partial_.c_str(), target_.c_str()) == 0 ? absl::OkStatus()
                                                                                : Failure();
}

absl::Status Destination::Failure() {
  if (error_ == 0) error_ = errno;
  return absl::ErrnoToStatus(error_, "cannot write to " + name_);
}

}  // namespace farpoint
