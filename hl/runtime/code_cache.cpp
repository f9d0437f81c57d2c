// A file is named by its key's hash, and holds a checksum, the whole key, and the code. So neither
// damage nor two keys with one hash can pass for a hit.

#include "hl/runtime/code_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <vector>

#include "hl/core/error.h"

namespace hl::detail {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kMaxCacheBytes = uintmax_t{256} << 20;
constexpr int kHashDigits = 16;
constexpr const char* kExtension = ".hlcode";

std::string hash_of(std::string_view bytes) {
  return text(std::hex, std::setw(kHashDigits), std::setfill('0'),
              std::hash<std::string_view>{}(bytes));
}

std::string heading_of(const std::string& key) {
  return text("hl " HL_VERSION " ", key.size(), '\n', key);
}

// Empty if there is none.
fs::path named_folder() {
  if (const char* own = secure_getenv("HL_CACHE_DIR")) return own;
  const auto absolute = [](const char* variable) {
    const char* value = secure_getenv(variable);
    return fs::path(value != nullptr && value[0] == '/' ? value : "");
  };
  if (const fs::path caches = absolute("XDG_CACHE_HOME"); !caches.empty()) return caches / "hl";
  const fs::path home = absolute("HOME");
  return home.empty() ? home : home / ".cache" / "hl";
}

// Whoever can write there can have this process run their code.
bool is_private(const fs::path& path, mode_t type) {
  struct stat facts{};
  return stat(path.c_str(), &facts) == 0 && (facts.st_mode & S_IFMT) == type &&
         facts.st_uid == geteuid() && (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void make_folders(const fs::path& folder) {
  fs::path so_far;
  for (const fs::path& step : folder) mkdir((so_far /= step).c_str(), S_IRWXU);
}

// Removes the oldest of hl's files, also those that a killed process left half written.
void shrink(const fs::path& folder) {
  std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> files;
  std::error_code error;
  for (fs::directory_iterator next(folder, error), end; next != end; next.increment(error)) {
    if (!next->path().extension().string().starts_with(kExtension)) continue;
    const uintmax_t bytes = next->file_size(error);
    if (!error) files.emplace_back(next->last_write_time(error), bytes, next->path());
  }
  std::sort(files.rbegin(), files.rend());
  uintmax_t kept = 0;
  for (const auto& [time, bytes, path] : files) {
    kept += bytes;
    if (kept > kMaxCacheBytes) fs::remove(path, error);
  }
}

}  // namespace

std::optional<std::string> read_cached_code(const std::string& key) {
  const std::string heading = heading_of(key);
  const fs::path folder = named_folder();
  const fs::path file = folder / (hash_of(heading) + kExtension);
  std::error_code error;
  const uintmax_t size = fs::file_size(file, error);
  if (error || size < kHashDigits || size > kMaxCacheBytes) return std::nullopt;
  if (!is_private(folder, S_IFDIR) || !is_private(file, S_IFREG)) return std::nullopt;
  std::string bytes(size, '\0');
  std::ifstream(file, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(size));
  const std::string_view contents = std::string_view(bytes).substr(kHashDigits);
  if (bytes.substr(0, kHashDigits) != hash_of(contents)) return std::nullopt;
  if (!contents.starts_with(heading)) return std::nullopt;
  return std::string(contents.substr(heading.size()));
}

// Renaming is atomic, so another process sees a whole file or none.
void write_cached_code(const std::string& key, const std::string& code) {
  const fs::path folder = named_folder();
  make_folders(folder);
  if (!is_private(folder, S_IFDIR)) return;
  const std::string heading = heading_of(key);
  const std::string file = folder / (hash_of(heading) + kExtension);
  std::string draft = file + "-XXXXXX";
  const std::string bytes = hash_of(heading + code) + heading + code;
  const int descriptor = mkstemp(draft.data());
  if (descriptor < 0) return;
  const bool whole = write(descriptor, bytes.data(), bytes.size()) == ssize_t(bytes.size());
  if (close(descriptor) != 0 || !whole || rename(draft.c_str(), file.c_str()) != 0) {
    unlink(draft.c_str());
  }
  shrink(folder);
}

}  // namespace hl::detail
