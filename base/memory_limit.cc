#include "base/memory_limit.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/numbers.h"
#include "base/files.h"

namespace farpoint {

double AllowedBytes() {
  double bytes = 1.0 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit; getrlimit(resource, &limit) == 0)
      bytes = std::min<double>(bytes, limit.rlim_cur);
  }
  double container = 0;
  const std::string text = ReadValue("/sys/fs/cgroup/memory.max", 64).value_or("");
  return absl::SimpleAtod(text, &container) ? std::min(bytes, container) : bytes;
}

}  // namespace farpoint
