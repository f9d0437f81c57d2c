#pragma once

#include <vector>

namespace hl::detail {

/// A source file that libhl holds, for a compiler that runs when the program does.
struct EmbeddedFile {
  const char* path;  // As in an #include.
  const char* contents;
};

/// Those that CMake's hl_embed() names.
const std::vector<EmbeddedFile>& embedded_cuda_files();
const std::vector<EmbeddedFile>& embedded_opencl_files();

}  // namespace hl::detail
