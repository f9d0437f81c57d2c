#pragma once

#include <optional>
#include <string>

#include "hl/core/config.h"

namespace hl::cpu {

/// How many processors' worth of time the process's cgroups (v1 or v2) allow, if they set a limit:
/// rounded down, and at least 1. `root` is where /proc and /sys are found.
HL_API std::optional<int> cgroup_cpu_limit(const std::string& root = "/");

}  // namespace hl::cpu
