// Reads images and labels in the IDX format of the MNIST family.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace hl::examples {

/// In a file: over twenty times the 47 million pixels of Fashion-MNIST.
inline constexpr int64_t kMaxValues = int64_t{1} << 30;

struct Images {
  int count;
  int height;
  int width;
  std::vector<uint8_t> pixels;
};

/// A file may be gzipped or not, whatever its name. Throws hl::Error, naming the file and cause.
Images read_idx_images(const std::filesystem::path& path);
std::vector<uint8_t> read_idx_labels(const std::filesystem::path& path);

/// A file such as "train-images-idx3-ubyte", under any of the names that downloading and unpacking
/// give.
std::filesystem::path find_idx_file(const std::filesystem::path& folder, const std::string& name);

}  // namespace hl::examples
