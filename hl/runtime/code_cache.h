// Compiled code on disk, in a folder that only the user can write. A cache that is missing, damaged
// or read-only is no error: it only misses.
#pragma once

#include <optional>
#include <string>

namespace hl::detail {

/// `key` is everything that the code depends on, apart from hl's version.
std::optional<std::string> read_cached_code(const std::string& key);
void write_cached_code(const std::string& key, const std::string& code);

}  // namespace hl::detail
