#include "server/monitoring/log_directory.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <regex>
#include <tuple>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"

namespace farpoint::server {
namespace {

namespace fs = std::filesystem;

constexpr size_t kPageBytes = 4096;

std::string UtcNow(const char* format) {
  return absl::FormatTime(format, absl::Now(), absl::UTCTimeZone());
}

// Only such files are ever removed.
bool IsLogFile(const fs::path& path) {
  static const std::regex& name =
      *new std::regex(R"(-\d{8}T\d{6}\.\d{3}Z-v\d+-[0-9a-f]{8}\.jsonl$)");
  return std::regex_search(path.filename().string(), name);
}

// Takes lines from `lines` until a file of `size` bytes would reach `most`, and gives what to write
// from its last byte, a newline, on.
//
// The kernel copies a write page by page, so a kill, or a reader of a growing file, can find it cut
// at a page's end. A line that would cross one therefore starts there, and the line before it is
// padded with spaces.
std::string PagedLines(std::string_view& lines, size_t size, size_t most) {
  std::string text = size > 0 ? "\n" : "";
  text.reserve(lines.size() * 9 / 8);
  do {
    const std::string_view line = lines.substr(0, lines.find('\n') + 1);
    if (const size_t room = kPageBytes - size % kPageBytes;
        line.size() > room && line.size() <= kPageBytes) {
      text.insert(text.size() - 1, room, ' ');
      size += room;
    }
    text += line;
    size += line.size();
    lines.remove_prefix(line.size());
  } while (!lines.empty() && size < most);
  return text;
}

}  // namespace

absl::StatusOr<LogDirectory> LogDirectory::Open(const std::string& path, size_t max_bytes) {
  LogDirectory directory(path, max_bytes);
  FARPOINT_RETURN_IF_ERROR(directory.Create());
  return directory;
}

absl::Status LogDirectory::Create() const {
  std::error_code error;
  if (fs::create_directories(path_, error)) fs::permissions(path_, fs::perms::owner_all, error);
  if (!error && access(path_.c_str(), W_OK | X_OK) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(error ? error.value() : errno,
                             "cannot write to the directory " + path_.string());
}

absl::Status LogDirectory::Append(const ServedModel& model, std::string_view& lines) {
  FARPOINT_RETURN_IF_ERROR(Create());
  while (!lines.empty()) {
    const fs::path path = CurrentFile(model);
    const auto failed = [&] { return absl::ErrnoToStatus(errno, "cannot write " + path.string()); };
    const int file =
        open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (file < 0) return failed();
    const off_t size = lseek(file, 0, SEEK_END);
    const absl::Cleanup closing = [&] {
      if (lseek(file, 0, SEEK_END) == 0) unlink(path.c_str());  // No command reads an empty file.
      close(file);
    };
    if (size < 0) return failed();
    std::string_view rest = lines;
    const std::string text = PagedLines(rest, size, max_file_bytes());
    FARPOINT_RETURN_IF_ERROR(MakeRoom(text.size(), path));
    const off_t start = std::max<off_t>(size - 1, 0);
    for (size_t done = 0; done < text.size();) {
      const ssize_t written =
          pwrite(file, &text[done], text.size() - done, start + static_cast<off_t>(done));
      if (written < 0) {
        absl::Status status = failed();
        // Back to the last whole line.
        if (ftruncate(file, size) == 0 && size > 0) std::ignore = pwrite(file, "\n", 1, start);
        return status;
      }
      done += written;
    }
    // Nothing here reads it again, and pages that are used anew cost less than fresh ones.
    if (start >= kPageBytes)
      posix_fadvise(file, 0, start / kPageBytes * kPageBytes, POSIX_FADV_DONTNEED);
    lines = rest;
  }
  return absl::OkStatus();
}

fs::path LogDirectory::CurrentFile(const ServedModel& model) {
  if (const std::string day = UtcNow("%F"); std::exchange(day_, day) != day) current_.clear();
  fs::path& path = current_[absl::StrCat(model.name, "/", model.version, "/",
                                         model.predictor->summary().checksum())];
  std::error_code gone;
  if (fs::file_size(path, gone) >= max_file_bytes() || gone) {
    path =
        path_ / absl::StrFormat("%.200s-%s-v%d-%08x.jsonl", model.name, UtcNow("%Y%m%dT%H%M%E3SZ"),
                                model.version, std::random_device()());
  }
  return path;
}

absl::Status LogDirectory::MakeRoom(size_t bytes, const fs::path& current) const {
  std::vector<std::tuple<fs::file_time_type, fs::path, size_t>> others;
  size_t total = bytes;
  std::error_code error;
  for (fs::directory_iterator entry(path_, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code gone;
    const size_t size = entry->file_size(gone);
    if (gone || !IsLogFile(*entry)) continue;
    total += size;
    if (entry->path() != current) others.emplace_back(entry->last_write_time(gone), *entry, size);
  }
  std::ranges::sort(others);
  for (const auto& [time, path, size] : others) {
    if (error || total <= max_bytes_) break;
    if (fs::remove(path, error)) spdlog::info("{} is removed to make room", path.string());
    total -= size;
  }
  if (error) return absl::ErrnoToStatus(error.value(), "cannot make room in " + path_.string());
  return total <= max_bytes_ ? absl::OkStatus()
                             : Invalid("a row is larger than --max-log-rows-bytes");
}

}  // namespace farpoint::server
