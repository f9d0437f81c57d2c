// Random fills by Random123's Philox, which gives the same words as cuRAND's.

#include <Random123/philox.h>

#include <algorithm>

#include "hl/cpu/dispatch.h"
#include "hl/cpu/workers.h"
#include "hl/ops/device_ops.h"

namespace hl::cpu {
namespace {

struct RandomTile {
  uint64_t seed;
  uint64_t first_group;
  int64_t groups;  // Of kLanes blocks.
  void* values;
};

template <class Distribution, class T>
struct RandomKernel {
  static constexpr int kPerBlock = Distribution::template kPerBlock<T>;
  static constexpr int kPerGroup = kPerBlock * kLanes;

  template <class Set>
  static HL_INLINE void run(const void* functor, RandomTile& args) {
    const Distribution distribution = *static_cast<const Distribution*>(functor);
    const RandomTile tile = args;
    const philox4x32_key_t key{
        {static_cast<uint32_t>(tile.seed), static_cast<uint32_t>(tile.seed >> 32)}};
    for (int64_t group = 0; group < tile.groups; ++group) {
      // Positions wrap at 2^64, as they do on the GPU.
      const uint64_t first_block = (tile.first_group + group) * kPerGroup / kPerBlock;
      const auto low = static_cast<uint32_t>(first_block);
      const auto high = static_cast<uint32_t>(first_block >> 32);
      Lanes<uint32_t> words[4];
      HL_FUNCTOR_LOOP
      for (int lane = 0; lane < kLanes; ++lane) {
        const philox4x32_ctr_t block = philox4x32_R(10, {{low + lane, high, 0, 0}}, key);
        words[0].at[lane] = block.v[0];
        words[1].at[lane] = block.v[1];
        words[2].at[lane] = block.v[2];
        words[3].at[lane] = block.v[3];
      }
      union {
        compute_t<T> at[kPerGroup];
        Lanes<compute_t<T>> lanes[kPerBlock];
      } values;
      HL_FUNCTOR_LOOP
      for (int lane = 0; lane < kLanes; ++lane) {
        distribution.template draw<T>(
            {{words[0].at[lane], words[1].at[lane], words[2].at[lane], words[3].at[lane]}},
            values.at + lane * kPerBlock);
      }
      T* out = static_cast<T*>(tile.values) + group * kPerGroup;
      for (int i = 0; i < kPerBlock; ++i) store<Set>(values.lanes[i], out + i * kLanes);
    }
  }
};

struct Generator {
  KernelFunction<RandomTile> kernel;
  const void* distribution;
  int64_t per_group;
};

// Draws the elements from `index` to `end`, in row-major order, a buffer at a time.
void fill_range(const detail::RandomFill& fill, const Generator& generator, int64_t index,
                int64_t end) {
  const detail::ApplyOperand& out = fill.out.operands[0];
  const int64_t size = out.element_size;
  alignas(64) char buffer[tuning::kRandomBufferBytes];
  int64_t row = index / fill.out.cols;
  int64_t col = index % fill.out.cols;
  while (index < end) {
    const uint64_t position = fill.stream.offset + index;
    auto used = static_cast<int64_t>(position % generator.per_group);
    const int64_t drawn = std::min<int64_t>(used + end - index, sizeof(buffer) / size);
    RandomTile tile{fill.stream.seed, position / generator.per_group,
                    detail::ceil_div(drawn, generator.per_group), buffer};
    generator.kernel(generator.distribution, tile);
    index += drawn - used;
    while (used < drawn) {
      const int64_t count = std::min(drawn - used, fill.out.cols - col);
      std::memcpy(out.at(row, col), buffer + used * size, count * size);
      used += count;
      col += count;
      if (col == fill.out.cols) {
        col = 0;
        ++row;
      }
    }
  }
}

}  // namespace

void run(hl_context& /*context*/, const detail::RandomFill& fill) {
  Generator generator{};
  fill.visit([&](auto element, const auto& distribution) {
    using Kernel = RandomKernel<std::decay_t<decltype(distribution)>, decltype(element)>;
    generator = {kernel_for<Kernel, RandomTile>(isa()), &distribution, Kernel::kPerGroup};
  });
  const int64_t elements = fill.out.rows * fill.out.cols;
  parallel_for(
      workers_for(elements * tuning::kRandomCostBytes), elements,
      [&](int /*worker*/, int64_t begin, int64_t end) { fill_range(fill, generator, begin, end); });
}

}  // namespace hl::cpu
