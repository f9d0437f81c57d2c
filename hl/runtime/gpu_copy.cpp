#include "hl/runtime/gpu_copy.h"

#include <algorithm>
#include <vector>

#include "hl/runtime/gpu_driver.h"

namespace hl::gpu {
namespace {

using detail::ByteRows;

constexpr int64_t kMaxPitch = INT32_MAX;
constexpr int64_t kStagedRowBytes = int64_t{16} << 10;
constexpr int64_t kStageBytes = int64_t{2} << 20;

void queue_copy(const char* function, ByteRows rows) {
  rows.join_if_packed();
  if (rows.rows > 1 && std::max(rows.to_pitch, rows.from_pitch) <= kMaxPitch) {
    return check(function, cudaMemcpy2DAsync(rows.to, rows.to_pitch, rows.from, rows.from_pitch,
                                             rows.row_bytes, rows.rows, cudaMemcpyDefault,
                                             explicit_stream()));
  }
  for (int64_t row = 0; row < rows.rows; ++row) {
    check(function,
          cudaMemcpyAsync(rows.to + row * rows.to_pitch, rows.from + row * rows.from_pitch,
                          rows.row_bytes, cudaMemcpyDefault, explicit_stream()));
  }
}

bool is_pageable(const char* function, const void* address) {
  cudaPointerAttributes attributes{};
  check(function, cudaPointerGetAttributes(&attributes, address));
  return attributes.type == cudaMemoryTypeUnregistered;
}

// CUDA fills padded pageable memory at a fixed cost a row: 0.1 GB/s for rows of 16 bytes.
void download_in_stages(const char* function, const ByteRows& all) {
  const int64_t bytes = all.row_bytes;
  const int64_t batch = std::min(all.rows, kStageBytes / bytes);
  std::vector<char> stage(batch * bytes);
  for (int64_t row = 0; row < all.rows; row += batch) {
    const int64_t rows = std::min(batch, all.rows - row);
    queue_copy(function,
               {stage.data(), bytes, all.from + row * all.from_pitch, all.from_pitch, rows, bytes});
    check(function, cudaStreamSynchronize(explicit_stream()));
    ByteRows{all.to + row * all.to_pitch, all.to_pitch, stage.data(), bytes, rows, bytes}
        .copy_on_host();
  }
}

}  // namespace

void copy_rows(const char* function, const ByteRows& rows) {
  const RelaxedCapture relaxed;
  const bool padded = rows.rows > 1 && rows.to_pitch != rows.row_bytes;
  if (padded && rows.row_bytes < kStagedRowBytes && is_pageable(function, rows.to) &&
      !is_capturing(function, explicit_stream())) {
    return download_in_stages(function, rows);
  }
  queue_copy(function, rows);
}

}  // namespace hl::gpu
