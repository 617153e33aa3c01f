#pragma once

#include <optional>
#include <string>

namespace farpoint {

// The cores' worth of time, rounded up, that a process's control groups and those above them allow
// it. `membership` is its /proc/PID/cgroup, and `root` is where groups of either version lie.
std::optional<int> CpuQuota(const std::string& membership, const std::string& root);

}  // namespace farpoint
