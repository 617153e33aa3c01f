#include "server/repository/model_directory.h"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <vector>

#include "data/table/text.h"

namespace farpoint::server {
namespace {

namespace fs = std::filesystem;

// The entries that are not hidden, sorted, so that every replica resolves duplicate names alike.
absl::StatusOr<std::vector<fs::path>> List(const fs::path& directory) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with('.') && IsUtf8(name)) paths.push_back(entry->path());
  }
  if (error) return absl::ErrnoToStatus(error.value(), "cannot read " + directory.string());
  std::ranges::sort(paths);
  return paths;
}

bool IsBrokenLink(const fs::path& path) {
  std::error_code ignored;
  return fs::is_symlink(path, ignored) && !fs::exists(path, ignored);
}

ModelPaths ScanModel(const fs::path& folder) {
  const absl::StatusOr<std::vector<fs::path>> entries = List(folder);
  if (!entries.ok()) return {.scan = entries.status()};
  ModelPaths paths{.default_version = folder / "default_version"};
  for (const fs::path& entry : *entries) {
    const fs::path file = entry / "model.farpoint";
    const std::optional<int64_t> version = ParseVersion(entry.filename().string());
    if (version && paths.versions.emplace(*version, file).second) continue;
    std::error_code ignored;
    if (entry.extension() == ".farpoint" || fs::exists(file, ignored))
      paths.misplaced.push_back(entry);
  }
  return paths;
}

}  // namespace

absl::StatusOr<std::map<std::string, ModelPaths>> ScanDirectory(const std::string& directory) {
  FARPOINT_ASSIGN_OR_RETURN(const std::vector<fs::path> entries, List(directory));
  std::map<std::string, ModelPaths> models;
  for (const fs::path& entry : entries) {
    std::error_code error;
    const bool is_folder = fs::is_directory(entry, error);
    const bool unknown =
        error && (error != std::errc::no_such_file_or_directory || IsBrokenLink(entry));
    if (is_folder || (unknown && entry.extension() != ".farpoint")) {
      ModelPaths paths = ScanModel(entry);
      if (paths.scan.ok() && paths.versions.empty() && paths.misplaced.empty()) continue;
      models[entry.filename()] = std::move(paths);
    } else if (entry.extension() == ".farpoint") {
      // NAME sorts before NAME.farpoint, so the folder's own version 1 wins.
      ModelPaths& paths = models[entry.stem()];
      if (!paths.versions.emplace(1, entry).second) paths.misplaced.push_back(entry);
    }
  }
  return models;
}

std::map<std::string, ModelPaths> PlainFile(const std::string& path) {
  return {{fs::path(path).stem(), {.versions = {{1, path}}}}};
}

std::optional<int64_t> ParseVersion(std::string_view text) {
  int64_t version = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), version);
  if (error != std::errc() || end != text.data() + text.size() || version < 0) return std::nullopt;
  return version;
}

absl::Status NoSuchVersion(const std::string& text) {
  return absl::NotFoundError("there is no version " + Quote(text) + "; versions are numbers");
}

absl::StatusOr<FileStamp> StampOf(const std::string& path) {
  struct stat file;
  if (lstat(path.c_str(), &file) != 0) {
    const int error = errno;
    const fs::path folder = fs::path(path).parent_path();
    if (IsBrokenLink(folder)) return Invalid(folder.string(), " is a broken link");
    return absl::ErrnoToStatus(error, "cannot read " + path);
  }
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) {
    return Invalid(path, " is neither a file nor a link to one");
  }
  return FileStamp{static_cast<int64_t>(file.st_ino), file.st_size, file.st_ctim.tv_sec,
                   file.st_ctim.tv_nsec};
}

}  // namespace farpoint::server
