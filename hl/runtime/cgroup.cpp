#include "hl/runtime/cgroup.h"

#include <algorithm>
#include <climits>
#include <filesystem>
#include <fstream>

namespace hl::cpu {
namespace {

namespace fs = std::filesystem;

// "No limit" is written "max" in v2 and -1 in v1; either leaves no positive quota.
std::optional<int> limit_in(const fs::path& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::clamp<int64_t>(quota / period, 1, INT_MAX));
}

}  // namespace

std::optional<int> cgroup_cpu_limit(const std::string& root) {
  std::optional<int> tightest;
  std::ifstream groups(fs::path(root) / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    // Every ancestor's limit applies. In a container the mount point is itself the group.
    const fs::path mount = fs::path(root) / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    for (fs::path path = fs::path(group).relative_path();; path = path.parent_path()) {
      const std::optional<int> limit = limit_in(mount / path);
      if (limit && (!tightest || *limit < *tightest)) tightest = limit;
      if (path.empty()) break;
    }
  }
  return tightest;
}

}  // namespace hl::cpu
