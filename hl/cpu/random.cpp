// Random fills and dropout by Random123's Philox, which gives the same words as cuRAND's.

#include <Random123/philox.h>

#include <algorithm>

#include "hl/cpu/dispatch.h"
#include "hl/cpu/workers.h"
#include "hl/ops/device_ops.h"

namespace hl::cpu {
namespace {

constexpr int kBlocks = tuning::kRandomBlocks;

struct RandomTile {
  alignas(64) uint32_t words[4][kBlocks];
  alignas(64) char values[4 * kBlocks * sizeof(double)];
  uint64_t seed;
  uint64_t first_block;
  int blocks;  // A multiple of kLanes.
};

// Ten rounds in a row would wait on each multiplication, so all blocks take two at a time.
struct PhiloxKernel {
  template <class Set>
  static HL_INLINE void run(const void* /*functor*/, RandomTile& tile) {
    auto& words = tile.words;
    const int blocks = tile.blocks / kLanes * kLanes;
    const auto low = static_cast<uint32_t>(tile.first_block);
    const auto high = static_cast<uint32_t>(tile.first_block >> 32);
    HL_SIMD_LOOP
    for (int i = 0; i < blocks; ++i) {
      words[0][i] = low + i;
      words[1][i] = high;
      words[2][i] = words[3][i] = 0;
    }
    for (uint32_t round = 0; round < 10; round += 2) {
      const philox4x32_key_t key{{static_cast<uint32_t>(tile.seed) + round * PHILOX_W32_0,
                                  static_cast<uint32_t>(tile.seed >> 32) + round * PHILOX_W32_1}};
      HL_FUNCTOR_LOOP
      for (int i = 0; i < blocks; ++i) {
        const philox4x32_ctr_t next =
            philox4x32_R(2, {{words[0][i], words[1][i], words[2][i], words[3][i]}}, key);
        words[0][i] = next.v[0];
        words[1][i] = next.v[1];
        words[2][i] = next.v[2];
        words[3][i] = next.v[3];
      }
    }
  }
};

template <class Distribution, class T>
struct DrawKernel {
  static constexpr int kPerBlock = Distribution::template kPerBlock<T>;

  template <class Set>
  static HL_INLINE void run(const void* functor, RandomTile& tile) {
    const Distribution distribution = *static_cast<const Distribution*>(functor);
    const auto& words = tile.words;
    T* out = reinterpret_cast<T*>(tile.values);
    for (int first = 0, blocks = tile.blocks; first < blocks; first += kLanes) {
      union {
        compute_t<T> at[kPerBlock * kLanes];
        Lanes<compute_t<T>> lanes[kPerBlock];
      } values;
      HL_FUNCTOR_LOOP
      for (int lane = 0; lane < kLanes; ++lane) {
        const int i = first + lane;
        distribution.template draw<T>({{words[0][i], words[1][i], words[2][i], words[3][i]}},
                                      values.at + lane * kPerBlock);
      }
      for (auto& lanes : values.lanes) {
        if constexpr (detail::kMultiplies<Distribution>) {
          Lanes<compute_t<T>> x;
          load<Set>(out, x);
          HL_SIMD_LOOP
          for (int lane = 0; lane < kLanes; ++lane) lanes.at[lane] *= x.at[lane];
        }
        store<Set>(lanes, std::exchange(out, out + kLanes));
      }
    }
  }
};

struct Generator {
  KernelFunction<RandomTile> philox;
  KernelFunction<RandomTile> draw;
  const void* distribution;
  int64_t per_block;
};

// Calls visit(done, row, col, count) for each row's part of `length` elements from `index` on.
template <class Visit>
void for_each_run(int64_t cols, int64_t index, int64_t length, Visit visit) {
  int64_t row = index / cols;
  for (int64_t done = 0, col = index % cols; done < length; ++row, col = 0) {
    const int64_t count = std::min(length - done, cols - col);
    visit(done, row, col, count);
    done += count;
  }
}

// Draws the elements from `index` to `end`, in row-major order, a tile at a time.
void fill_range(const detail::RandomFill& fill, const Generator& generator, int64_t index,
                int64_t end) {
  const detail::ApplyOperand& out = fill.out.operands[0];
  const int64_t size = out.element_size;
  RandomTile tile;
  tile.seed = fill.stream.seed;
  while (index < end) {
    // A tile never passes a multiple of kBlocks, so its counters share their high word.
    const uint64_t position = fill.stream.offset + index;
    tile.first_block = position / generator.per_block / kLanes * kLanes;
    const auto used = static_cast<int64_t>(position - tile.first_block * generator.per_block);
    const auto room = static_cast<int64_t>(kBlocks - tile.first_block % kBlocks);
    const int64_t drawn = std::min(used + end - index, room * generator.per_block);
    tile.blocks = static_cast<int>(detail::ceil_div(drawn, kLanes * generator.per_block)) * kLanes;
    char* values = tile.values + used * size;
    if (fill.out.count > 1) {
      // The kernel multiplies whole blocks of lanes.
      std::memset(tile.values, 0, used * size);
      std::memset(tile.values + drawn * size, 0,
                  (tile.blocks * generator.per_block - drawn) * size);
      for_each_run(fill.out.cols, index, drawn - used,
                   [&](int64_t done, int64_t row, int64_t col, int64_t count) {
                     std::memcpy(values + done * size, fill.out.operands[1].at(row, col),
                                 count * size);
                   });
    }
    generator.philox(nullptr, tile);
    generator.draw(generator.distribution, tile);
    for_each_run(fill.out.cols, index, drawn - used,
                 [&](int64_t done, int64_t row, int64_t col, int64_t count) {
                   std::memcpy(out.at(row, col), values + done * size, count * size);
                 });
    index += drawn - used;
  }
}

}  // namespace

void run(hl_context& /*context*/, const detail::RandomFill& fill) {
  Generator generator{};
  fill.visit([&](auto element, const auto& distribution) {
    using Kernel = DrawKernel<std::decay_t<decltype(distribution)>, decltype(element)>;
    generator = {kernel_for<PhiloxKernel, RandomTile>(isa()), kernel_for<Kernel, RandomTile>(isa()),
                 &distribution, Kernel::kPerBlock};
  });
  const int64_t elements = fill.out.rows * fill.out.cols;
  parallel_for(
      workers_for(elements * tuning::kRandomCostBytes), elements,
      [&](int /*worker*/, int64_t begin, int64_t end) { fill_range(fill, generator, begin, end); });
}

}  // namespace hl::cpu
