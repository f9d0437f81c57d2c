// The element-wise kernel. Every element of every shape goes through its one loop over lanes, so a
// result cannot depend on the element's position.
#pragma once

#include "hl/core/role.h"
#include "hl/cpu/kernel_args.h"
#include "hl/cpu/tuning.h"

namespace hl::cpu {

template <class Op, class Indices, class... T>
struct ApplyKernel;

template <class Op, int... I, class... T>
struct ApplyKernel<Op, std::integer_sequence<int, I...>, T...> {
  template <class Set>
  static HL_INLINE void run(const void* functor, ApplyTile& tile) {
    Op op = *static_cast<const Op*>(functor);
    // A local copy stays in registers; stores to the operands could change the original.
    const Loop loop{tile.cols, tile.guarded, tile.streamed, {tile.operands[I].block_step...}};
    const int64_t row_steps[] = {tile.operands[I].row_step...};
    char* starts[] = {tile.operands[I].data...};
    uint32_t changed = 0;
    for (int64_t rows = tile.rows; rows > 0; --rows) {
      changed |= run_row<Set>(op, loop, reinterpret_cast<T*>(starts[I])...);
      ((starts[I] += row_steps[I] * int64_t{sizeof(T)}), ...);
    }
    tile.changed = changed;
  }

 private:
  using Roles = detail::Roles<Op, T...>;

  struct Loop {
    int64_t cols;
    uint32_t guarded;
    uint32_t streamed;
    int64_t steps[sizeof...(T)];
  };

  template <class Set>
  static HL_INLINE uint32_t run_row(Op& op, const Loop& loop, T*... data) {
    const auto& [cols, guarded, streamed, steps] = loop;
    uint32_t changed = 0;
    for (int64_t col = 0; col < cols; col += kLanes, ((data += steps[I]), ...)) {
      if (__builtin_expect(streamed != 0, 0)) (prefetch_input<I>(data), ...);
      Blocks blocks;
      (load<Set>(data, block<I>(blocks).before), ...);
      detail::with_chosen(op, RunLanes{blocks});
      // Operands may be one matrix, so all are compared before any is stored.
      const uint32_t changed_here = (changes<Set>(block<I>(blocks), data, guarded) | ...);
      (finish<Set, I>(block<I>(blocks).after, data, changed_here, guarded, streamed), ...);
      changed |= changed_here;
    }
    return changed;
  }

  // Into L2: streamed stores hold the buffers through which L1 would fetch.
  template <int Index>
  static HL_INLINE void prefetch_input(const void* data) {
    if constexpr (Roles::of(Index) != detail::Role::output) {
      __builtin_prefetch(static_cast<const char*>(data) + tuning::kStreamPrefetchBytes, 0, 2);
    }
  }

  // With the two kept apart, the load of an output that the functor never reads is dead code.
  template <int Index, class Compute>
  struct Block {
    Lanes<Compute> before;
    Lanes<Compute> after;
  };
  struct Blocks : Block<I, compute_t<T>>... {};

  template <int Index, class Compute>
  static HL_INLINE Block<Index, Compute>& block(Block<Index, Compute>& blocks) {
    return blocks;
  }

  struct RunLanes {
    Blocks& blocks;

    template <class Chosen>
    HL_INLINE void operator()(Chosen& op) const {
      HL_FUNCTOR_LOOP
      for (int lane = 0; lane < kLanes; ++lane) {
        call(op, blocks, lane, block<I>(blocks).before.at[lane]...);
      }
    }
  };

  template <class Chosen>
  static HL_INLINE_CALLER void call(Chosen& op, Blocks& blocks, int lane, compute_t<T>... values) {
    op(values...);
    ((block<I>(blocks).after.at[lane] = values), ...);
  }

  // The operand's bit, if it is guarded or only perhaps an output, and the functor changed it.
  template <class Set, int Index, class U>
  static HL_INLINE uint32_t changes(const Block<Index, compute_t<U>>& lanes, const U* data,
                                    uint32_t guarded) {
    constexpr uint32_t kBit = 1U << Index;
    if constexpr (Roles::of(Index) == detail::Role::maybe_output) {
      return Set::same(lanes.before.at, lanes.after.at, sizeof(lanes.after.at)) ? 0 : kBit;
    }
    if (Roles::of(Index) == detail::Role::input || __builtin_expect((guarded & kBit) == 0, 1))
      return 0;
    // Keeps the compiler from reusing the first load here, which would keep it alive.
    asm volatile("" : "+r"(data));
    Lanes<compute_t<U>> before;
    load<Set>(data, before);
    return Set::same(before.at, lanes.after.at, sizeof(before.at)) ? 0 : kBit;
  }

  template <class Set, int Index, class U>
  static HL_INLINE void finish(const Lanes<compute_t<U>>& after, U* data, uint32_t changed,
                               uint32_t guarded, uint32_t streamed) {
    constexpr uint32_t kBit = 1U << Index;
    if constexpr (Roles::of(Index) == detail::Role::maybe_output) {
      if ((changed & ~guarded & kBit) != 0) store<Set>(after, data);
    } else if constexpr (Roles::of(Index) == detail::Role::output) {
      if (__builtin_expect(((guarded | streamed) & kBit) == 0, 1)) {
        store<Set>(after, data);
      } else if ((streamed & kBit) != 0) {
        stream<Set>(after, data);
      }
    }
  }
};

}  // namespace hl::cpu
