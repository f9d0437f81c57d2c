// Reads images in the IDX format of the MNIST family.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace hl::examples {

/// Over twenty times the 47 million of Fashion-MNIST.
inline constexpr int64_t kMaxPixels = int64_t{1} << 30;

struct Images {
  int count;
  int height;
  int width;
  std::vector<uint8_t> pixels;
};

/// The file may be gzipped or not, whatever its name. Throws hl::Error, naming the file and cause.
Images read_idx_images(const std::filesystem::path& path);

/// The training images in `folder`, under any of the names that downloading and unpacking give.
std::filesystem::path find_training_images(const std::filesystem::path& folder);

}  // namespace hl::examples
