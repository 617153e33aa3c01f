#include "base/access.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

namespace farpoint {

Access::Access(const std::vector<std::string>& paths) {
  namespace fs = std::filesystem;
  const auto add = [this](const std::string& path) {
    struct stat file;
    if ((path == "-" ? fstat(STDIN_FILENO, &file) : stat(path.c_str(), &file)) != 0) return;
    if (S_ISREG(file.st_mode) || S_ISDIR(file.st_mode)) sources_.emplace(file.st_mode, file.st_gid);
  };
  for (const std::string& path : paths) {
    add(path);
    std::error_code error;
    for (fs::recursive_directory_iterator in(path, error), end; !error && in != end;
         in.increment(error)) {
      add(in->path());
    }
  }
}

mode_t Access::Restrict(mode_t mode, gid_t group) const {
  for (const auto& [source, its_group] : sources_) {
    if ((source & S_IROTH) != 0) continue;
    mode &= ~S_IRWXO;
    if ((source & S_IRGRP) == 0 || group != its_group) mode &= ~S_IRWXG;
  }
  return mode;
}

}  // namespace farpoint
