#include "base/cpu_quota.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace farpoint {
namespace {

namespace fs = std::filesystem;

// Version 2 has "QUOTA PERIOD" in one file, and version 1 a file for each. No limit is "max" or -1.
std::optional<int> QuotaOf(const fs::path& group) {
  double quota = 0, period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::ceil(quota / period));
}

}  // namespace

std::optional<int> CpuQuota(const std::string& membership, const std::string& root) {
  std::optional<int> least;
  std::ifstream lines(membership);
  // A line is ID:CONTROLLERS:PATH, and names no controller in version 2.
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    if (!fields[1].empty() && !absl::StrContains("," + fields[1] + ",", ",cpu,")) continue;
    fs::path group = fs::path(root) / fields[1];
    for (const fs::path& step : fs::path(fields[2])) {
      group /= step.relative_path();
      if (const auto quota = QuotaOf(group)) least = std::min(*quota, least.value_or(*quota));
    }
  }
  return least;
}

}  // namespace farpoint
