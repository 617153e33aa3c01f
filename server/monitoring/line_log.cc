#include "server/monitoring/line_log.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/files.h"

namespace farpoint::server {

namespace fs = std::filesystem;

LineLog::LineLog(const std::string& path, size_t max_bytes)
    : path_(path),
      older_path_(fs::path(path).replace_extension(".1" + fs::path(path).extension().string())),
      max_file_bytes_(max_bytes / 2) {}

absl::StatusOr<LineLog> LineLog::Open(const std::string& path, size_t max_bytes) {
  FARPOINT_RETURN_IF_ERROR(CheckWritable(path));
  LineLog log(path, max_bytes);
  FARPOINT_RETURN_IF_ERROR(log.Write(""));
  return log;
}

void LineLog::Append(const std::string& line) {
  if (line.size() >= max_file_bytes_) return;
  const absl::Status status = Write(line + "\n");
  if (std::exchange(failing_, !status.ok()) == !status.ok()) return;
  if (failing_) {
    spdlog::warn(absl::StrCat(status.message(), "; flagged rows are lost until that is mended"));
  } else {
    spdlog::info("{} is being written again", path_);
  }
}

absl::Status LineLog::Write(const std::string& text) const {
  const auto failed = [this](int error) {
    return absl::ErrnoToStatus(error, "cannot write " + path_);
  };
  std::error_code absent;
  if (const size_t size = fs::file_size(path_, absent);
      !absent && size + text.size() > max_file_bytes_ &&
      std::rename(path_.c_str(), older_path_.c_str()) != 0) {
    return failed(errno);
  }
  constexpr mode_t kPrivate = S_IRUSR | S_IWUSR;  // It holds users' data.
  const int file =
      open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, kPrivate);
  if (file < 0) return failed(errno);
  const absl::Cleanup closing = [file] { close(file); };
  struct stat before;
  if (fstat(file, &before) != 0) return failed(errno);
  if (S_ISREG(before.st_mode)) fchmod(file, kPrivate);
  const ssize_t written = write(file, text.data(), text.size());
  if (written == text.size()) return absl::OkStatus();
  // Half a line would spoil the next one too.
  return failed(written < 0 || ftruncate(file, before.st_size) != 0 ? errno : ENOSPC);
}

}  // namespace farpoint::server
