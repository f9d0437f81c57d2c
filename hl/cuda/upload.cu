#include "hl/cuda/upload.h"

#include <algorithm>
#include <cstring>

#include "hl/cuda/alignment.h"
#include "hl/cuda/launch.cuh"
#include "hl/cuda/overlap.cuh"

namespace hl::gpu {
namespace {

constexpr size_t kPieceWords = 1024;

struct TablePiece {
  uint64_t* to;
  size_t count;
  uint64_t words[kPieceWords];
};

__global__ void upload_kernel(const __grid_constant__ TablePiece piece) {
  const uint32_t i = blockIdx.x * kWarpThreads + threadIdx.x;
  const uint64_t word = piece.words[i];
  wait_for_previous_kernel();
  if (i < piece.count) piece.to[i] = word;
}

}  // namespace

Uploaded::Uploaded(const char* function, hl_context& context, const void* table, size_t bytes)
    : Temporary(function, context, bytes) {
  TablePiece piece{};
  for (size_t done = 0; done < bytes; done += sizeof(piece.words)) {
    piece.to = reinterpret_cast<uint64_t*>(data() + done);
    piece.count = std::min((bytes - done) / sizeof(uint64_t), kPieceWords);
    std::memcpy(piece.words, static_cast<const char*>(table) + done,
                piece.count * sizeof(uint64_t));
    launch(function, upload_kernel,
           {narrow(detail::ceil_div(static_cast<int64_t>(piece.count), kWarpThreads)), 1,
            kWarpThreads},
           piece);
  }
}

}  // namespace hl::gpu
