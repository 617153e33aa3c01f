#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <utility>
#include <vector>

namespace farpoint {

// Who may read some files. What is made from them is to be no more open than any of them.
class Access {
 public:
  Access() = default;
  // A folder stands for all that is in it, and "-" for standard input. Paths that are no files, and
  // pipes, restrict nothing.
  explicit Access(const std::vector<std::string>& paths);

  void Add(const Access& more) { sources_.insert(more.sources_.begin(), more.sources_.end()); }

  // What is left of `mode` for a file of that group. Its owner loses nothing.
  mode_t Restrict(mode_t mode, gid_t group) const;

 private:
  std::set<std::pair<mode_t, gid_t>> sources_;
};

}  // namespace farpoint
