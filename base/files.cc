#include "base/files.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "base/destination.h"

namespace farpoint {
namespace {

namespace fs = std::filesystem;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// While it lives, Ctrl-C and SIGTERM wait, so that they leave no unfinished file behind.
class DeferredInterrupts {
 public:
  DeferredInterrupts() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
    pthread_sigmask(SIG_BLOCK, &signals, &before_);
  }
  ~DeferredInterrupts() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_;
};

absl::Status Failed(const char* verb, const std::string& path, int error = errno) {
  return absl::ErrnoToStatus(error, absl::StrCat("cannot ", verb, " ", path));
}

}  // namespace

std::string Resolved(const std::string& path) {
  constexpr int kMaxLinks = 40;
  std::error_code ignored;
  fs::path end = fs::absolute(path, ignored);
  for (int i = 0; i < kMaxLinks && fs::is_symlink(end, ignored); ++i) {
    end = end.parent_path() / fs::read_symlink(end, ignored);
  }
  return fs::weakly_canonical(end, ignored);
}

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes) {
  const File file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return Failed("read", path);
  const absl::Status too_large = absl::ResourceExhaustedError(
      absl::StrCat(path, " is larger than the limit of ", max_bytes, " bytes"));
  std::string bytes;
  std::error_code no_size;  // A pipe has none.
  if (const size_t size = fs::file_size(path, no_size); !no_size) {
    if (size > max_bytes) return too_large;
    bytes.reserve(size);
  }
  std::array<char, 1 << 16> block;
  while (const size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    if (bytes.size() + count > max_bytes) return too_large;
    bytes.append(block.data(), count);
  }
  if (std::ferror(file.get())) return Failed("read", path);
  return bytes;
}

absl::StatusOr<std::string> ReadValue(const std::string& path, size_t max_bytes) {
  FARPOINT_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, max_bytes));
  return absl::StrCat(absl::StripAsciiWhitespace(absl::StripPrefix(text, "\ufeff")));
}

absl::Status WriteFileAtomically(const std::string& path, std::string_view bytes,
                                 const Access& sources, const std::string& backup) {
  FARPOINT_RETURN_IF_ERROR(CheckWritable(path));
  const DeferredInterrupts deferred;
  Destination file, copy;
  FARPOINT_RETURN_IF_ERROR(file.Open(path, sources));
  file.Write(bytes);
  if (!backup.empty()) {
    FARPOINT_RETURN_IF_ERROR(file.Sync());
    FARPOINT_RETURN_IF_ERROR(CheckWritable(backup, {path}));
    FARPOINT_ASSIGN_OR_RETURN(const std::string old, ReadFile(path, SIZE_MAX));
    FARPOINT_RETURN_IF_ERROR(copy.Open(backup, Access(std::vector{path})));
    copy.Write(old);
    FARPOINT_RETURN_IF_ERROR(copy.Commit());
  }
  return file.Commit();
}

absl::Status CheckWritable(const std::string& path, const std::vector<std::string>& others) {
  std::error_code absent;
  const auto existing = fs::status(path, absent);
  if (fs::exists(existing) && !fs::is_regular_file(existing)) {
    return Invalid("cannot write ", path, ": it is not a regular file");
  }
  if (path.empty()) return Invalid("the name of the file to write is empty");
  if (!fs::status_known(existing)) return Failed("write", path, absent.value());
  for (const std::string& other : others) {
    if (other.empty() || Resolved(other) != Resolved(path)) continue;
    return Invalid("writing ", path, " would replace ", other, "; choose another name");
  }
  const fs::path folder = fs::path(Resolved(path)).parent_path() / ".";
  return access(folder.c_str(), W_OK) == 0 ? absl::OkStatus() : Failed("write", path);
}

}  // namespace farpoint
