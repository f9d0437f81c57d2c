// Steps that the row and column kernels share.
#pragma once

#include <algorithm>

#include "hl/cpu/kernel_args.h"
#include "hl/cpu/tuning.h"
#include "hl/ops/reduction.h"

namespace hl::cpu {

template <class State>
using word_t = std::conditional_t<
    std::is_arithmetic_v<State>, State,
    std::conditional_t<alignof(State) % 8 == 0, uint64_t,
                       std::conditional_t<alignof(State) == 4, uint32_t, unsigned char>>>;

/// States stored as one array for each of their words, so that a loop over them vectorises.
template <class State, int Count = kLanes>
class States {
 public:
  HL_INLINE State get(int index) const { return get(index, kPositions); }
  HL_INLINE void set(int index, State state) { set(index, state, kPositions); }
  HL_INLINE void set_if(bool wanted, int index, State state) {
    set_if(wanted, index, state, kPositions);
  }

  /// To and from arrays of words, which start `stride` words apart. For words of 4 or 8 bytes.
  template <class Set>
  HL_INLINE void copy_to(word_t<State>* to, int64_t stride) const {
    for (int i = 0; i < kWords; ++i) Set::copy(to + i * stride, words_[i], sizeof(words_[i]));
  }
  template <class Set>
  HL_INLINE void copy_from(const word_t<State>* from, int64_t stride) {
    for (int i = 0; i < kWords; ++i) Set::copy(words_[i], from + i * stride, sizeof(words_[i]));
  }

 private:
  using Word = word_t<State>;
  static constexpr int kWords = sizeof(State) / sizeof(Word);  // NOLINT(bugprone-sizeof-expression)
  static constexpr std::make_integer_sequence<int, kWords> kPositions{};

  // Word by word: g++ turns a copy of the whole state into wider integers, which stay scalar.
  template <int... I>
  HL_INLINE State get(int index, std::integer_sequence<int, I...> /*positions*/) const {
    State state;
    (put_word<I>(state, words_[I][index]), ...);
    return state;
  }

  template <int... I>
  HL_INLINE void set(int index, State state, std::integer_sequence<int, I...> /*positions*/) {
    ((words_[I][index] = word_of<I>(state)), ...);
  }

  template <int... I>
  HL_INLINE void set_if(bool wanted, int index, State state,
                        std::integer_sequence<int, I...> /*positions*/) {
    const Word old[] = {words_[I][index]...};
    ((words_[I][index] = wanted ? word_of<I>(state) : old[I]), ...);
  }

  template <int I>
  static HL_INLINE void put_word(State& state, Word word) {
    std::memcpy(reinterpret_cast<char*>(&state) + I * sizeof(Word), &word, sizeof(Word));
  }

  template <int I>
  static HL_INLINE Word word_of(const State& state) {
    Word word;
    std::memcpy(&word, reinterpret_cast<const char*>(&state) + I * sizeof(Word), sizeof(Word));
    return word;
  }

  alignas(sizeof(Word) >= 4 ? 64 : kLanes) Word words_[kWords][Count];
};

template <class R>
using StateBlock = States<typename R::State>;

template <class R>
HL_INLINE void reset(R& reduction, StateBlock<R>& states) {
  HL_FUNCTOR_LOOP
  for (int lane = 0; lane < kLanes; ++lane) states.set(lane, reduction.init());
}

template <class R>
HL_INLINE void merge(R& reduction, StateBlock<R>& into, const StateBlock<R>& from) {
  HL_FUNCTOR_LOOP
  for (int lane = 0; lane < kLanes; ++lane) {
    into.set(lane, reduction.merge(into.get(lane), from.get(lane)));
  }
}

/// Copies a block of `from` to a block of `to`, lane by lane, which keeps both in registers.
template <class To, class From>
HL_INLINE void assign(To& to, int first, const From& from) {
  HL_SIMD_LOOP
  for (int lane = 0; lane < kLanes; ++lane) to.set(first + lane, from.get(lane));
}

/// Halves the lanes that each row has, until row i's state is in lane i. An odd block is paired
/// with the first, so spare lanes repeat real rows: finish() sees no state that no data led to.
template <class R, int Count>
HL_INLINE void halve_rows(R& reduction, States<typename R::State, Count>& from, int blocks,
                          StateBlock<R>& results) {
  if constexpr (Count == kLanes) {
    assign(results, 0, from);
  } else {
    if (blocks % 2 == 1) assign(from, blocks * kLanes, from);
    States<typename R::State, Count / 2> to;
    int block = 0;
    do {
      HL_FUNCTOR_LOOP
      for (int lane = 0; lane < kLanes; ++lane) {
        const int at = block * kLanes + lane;
        to.set(at, reduction.merge(from.get(2 * at), from.get(2 * at + 1)));
      }
      ++block;
    } while (2 * block < blocks && block < Count / (2 * kLanes));
    halve_rows(reduction, to, block, results);
  }
}

/// The same position in each input.
template <class R>
struct Cursor {
  using T = typename R::Element;
  const T* a;
  const T* b;
  int64_t lda;
  int64_t ldb;

  HL_INLINE static Cursor of(const ReduceTile& tile) {
    const detail::ReduceInput& first = tile.inputs[0];
    const detail::ReduceInput& last = tile.inputs[R::kInputs - 1];
    return {reinterpret_cast<const T*>(first.data), reinterpret_cast<const T*>(last.data), first.ld,
            last.ld};
  }

  HL_INLINE Cursor moved(int64_t rows, int64_t cols) const {
    return {a + rows * lda + cols, b + rows * ldb + cols, lda, ldb};
  }

  HL_INLINE void prefetch() const {
    __builtin_prefetch(a);
    if constexpr (R::kInputs == 2) __builtin_prefetch(b);
  }
};

/// A block of lanes from each input.
template <class R>
struct InputLanes {
  Lanes<typename R::Compute> a;
  Lanes<typename R::Compute> b;

  /// Lanes from `count` on repeat the first.
  template <class Set>
  HL_INLINE void fetch(const Cursor<R>& from, int count) {
    if (count == kLanes) {
      load<Set>(from.a, a);
      if constexpr (R::kInputs == 2) load<Set>(from.b, b);
    } else {
      load_first<Set>(from.a, count, a);
      if constexpr (R::kInputs == 2) load_first<Set>(from.b, count, b);
    }
  }

  HL_INLINE typename R::State added(R& reduction, typename R::State state, int lane,
                                    int index) const {
    return reduction.add(state, index, a.at[lane], (R::kInputs == 2 ? b : a).at[lane]);
  }
};

template <class R>
struct MergeKernel {
  template <class Set>
  static HL_INLINE void run(const void* functor, MergeTile& tile) {
    R reduction = *static_cast<const R*>(functor);
    auto* into = reinterpret_cast<StateBlock<R>*>(tile.into);
    const auto* from = reinterpret_cast<const StateBlock<R>*>(tile.from);
    for (int64_t i = 0, blocks = tile.blocks; i < blocks; ++i) {
      // A local block cannot overlap another, so the compiler need not check.
      StateBlock<R> merged;
      assign(merged, 0, into[i]);
      merge(reduction, merged, from[i]);
      assign(into[i], 0, merged);
    }
  }
};

/// Every result goes through one loop over lanes, so its bits do not depend on its position.
template <class R, class Dst = typename R::Dst>
struct SaveKernel {
  template <class Set>
  static HL_INLINE void run(const void* functor, SaveTile& args) {
    R reduction = *static_cast<const R*>(functor);
    const SaveTile tile = args;
    const auto* states = reinterpret_cast<const StateBlock<R>*>(tile.states);
    for (int64_t first = 0; first < tile.results; first += kLanes, ++states) {
      Dst* dst = reinterpret_cast<Dst*>(tile.dst) + first * tile.dst_step;
      const auto count = static_cast<int>(std::min<int64_t>(kLanes, tile.results - first));
      const bool direct = count == kLanes && tile.dst_step == 1;
      __builtin_prefetch(reinterpret_cast<char*>(dst) + 4 * tuning::kPrefetchBytes, 1);
      Lanes<Dst> staged;
      if (!direct) {
        for (int i = 0; i < kLanes; ++i) staged.at[i] = dst[i < count ? i * tile.dst_step : 0];
      }
      Lanes<compute_t<Dst>> before;
      Lanes<compute_t<Dst>> after;
      load<Set>(direct ? dst : staged.at, before);
      HL_FUNCTOR_LOOP
      for (int lane = 0; lane < kLanes; ++lane) {
        after.at[lane] = reduction.save(before.at[lane], states->get(lane), tile.count);
      }
      store<Set>(after, direct ? dst : staged.at);
      if (!direct) {
        for (int i = 0; i < count; ++i) dst[i * tile.dst_step] = staged.at[i];
      }
    }
  }
};

}  // namespace hl::cpu
