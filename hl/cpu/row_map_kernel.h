// The kernel that reduces each row and then maps it. It makes up to three passes over a tile, which
// stays in the cache. A line that ends in part of a block ends in a whole one that steps back.
#pragma once

#include "hl/cpu/reduce_steps.h"
#include "hl/cpu/row_map_args.h"
#include "hl/ops/row_program.h"

namespace hl::cpu {

template <class Program, class Indices = detail::Indices<Program::kCount>>
class RowMapKernel;

template <class Program, int... I>
class RowMapKernel<Program, std::integer_sequence<int, I...>> {
  using Steps = typename Program::Steps;
  using First = typename Steps::First;
  using Second = typename Steps::Second;
  using Held = typename Second::Value;
  static constexpr bool kHolds = First::kCostlyMap && alignof(Held) >= 4;

 public:
  using Summary = typename Steps::State;
  static constexpr int kHeldBytes = kHolds ? sizeof(Held) : 0;

  template <class Set>
  static HL_INLINE void run(const void* functor, RowMapTile& tile) {
    Program program = *static_cast<const Program*>(functor);
    const bool given = tile.pass == RowPass::from_summaries;
    Reduced<First> first;
    Reduced<Second> second;
    if constexpr (Steps::kHasFirst) {
      if (!given) reduce_tile<Set, false>(program, program.steps.first, tile, first, first);
      finish(program.steps.first, tile, &Summary::first, first);
    }
    if (!given || kHolds)
      reduce_tile<Set, true>(program, program.steps.second, tile, first, second);
    finish(program.steps.second, tile, &Summary::second, second);
    if (tile.pass == RowPass::to_summaries) return;
    for (int line = 0; line < tile.lines; ++line) {
      Line at(tile, line);
      if constexpr (Steps::kHasFirst) first.spread(tile, line, at.first);
      States<typename Second::Result> results;
      second.spread(tile, line, results);
      map_line<Set>(program, at, results, tile.streamed);
    }
  }

  static void merge(const void* functor, char* into, const char* from) {
    Steps steps = static_cast<const Program*>(functor)->steps;
    auto* total = reinterpret_cast<Summary*>(into);
    *total = steps.merge(*total, *reinterpret_cast<const Summary*>(from));
  }

 private:
  using T = typename Program::Element;
  using Record = typename Program::Record;
  using RowUse = detail::RowUse;
  using Blocks = detail::Fields<Lanes<typename Program::template Stored<I>>...>;
  using Pointers = T * [sizeof...(I)];

  template <int Index>
  static constexpr RowUse kUse = Program::template kUse<Index>;

  // If the tile is turned, there is a block of each for each line. Otherwise the first block of
  // each has a lane for each line.
  template <class Step>
  struct Reduced {
    States<typename Step::State, kLanes * kLanes> states;
    States<typename Step::Result, kLanes * kLanes> results;

    HL_INLINE void spread(const RowMapTile& tile, int line,
                          States<typename Step::Result>& to) const {
      if (tile.turned) {
        HL_SIMD_LOOP
        for (int lane = 0; lane < kLanes; ++lane) to.set(lane, results.get(line * kLanes + lane));
      } else {
        const auto result = results.get(line);
        HL_SIMD_LOOP
        for (int lane = 0; lane < kLanes; ++lane) to.set(lane, result);
      }
    }
  };

  // A local copy of what a line needs stays in registers.
  struct Line {
    HL_INLINE Line(const RowMapTile& tile, int line)
        : length(tile.length),
          row_lanes(tile.turned ? ~0 : 0),
          row(tile.first_row + line * (tile.turned ? kLanes : 1)),
          more_rows(tile.last_row - row),
          first_col(tile.first_col),
          held(reinterpret_cast<word_t<Held>*>(tile.held) + (kHolds ? line * length : 0)),
          held_stride(tile.lines * length),
          data{reinterpret_cast<T*>(tile.operands[I].data + line * tile.operands[I].line_step)...},
          upcoming{reinterpret_cast<const T*>(tile.operands[I].upcoming +
                                              line * tile.operands[I].line_step)...} {
      (spread_row_input<I>(), ...);
    }

    template <int Index>
    HL_INLINE void spread_row_input() {
      if constexpr (is_row_input(kUse<Index>)) {
        auto& lanes = detail::field<Index>(of_row).at;
        const auto* values =
            reinterpret_cast<const typename Program::template Stored<Index>*>(data[Index]);
        const auto only = *values;
        HL_SIMD_LOOP
        for (int lane = 0; lane < kLanes; ++lane) {
          const auto own = values[lane];
          lanes[lane] = row_lanes != 0 ? own : only;
        }
      }
    }

    HL_INLINE int row_of(int lane) const { return row + std::min(lane & row_lanes, more_rows); }
    HL_INLINE int col_of(int at, int lane) const {
      return first_col + (row_lanes != 0 ? at / kLanes : at) + (lane & ~row_lanes);
    }

    // Unless it inlines this at once, g++ drops it as having no effect.
    template <bool Loaded>
    __attribute__((always_inline)) void prefetch(int at) const {
      ((kUse<I> == (Loaded ? RowUse::input : RowUse::output) && I < Program::kLoadedEnd
            ? __builtin_prefetch(upcoming[I] + at, 0, 2)
            : void()),
       ...);
    }

    int length;
    int row_lanes;  // Every bit is set if the lanes are rows.
    int row;
    int more_rows;
    int first_col;
    word_t<Held>* held;
    int64_t held_stride;
    Pointers data;
    const T* upcoming[sizeof...(I)];
    Blocks of_row;
    States<typename First::Result> first;
  };

  template <class Set, int Index>
  static HL_INLINE void fetch(const Line& line, int at, Blocks& blocks) {
    if constexpr (kUse<Index> == RowUse::input || kUse<Index> == RowUse::column_sums) {
      load<Set>(line.data[Index] + at, detail::field<Index>(blocks));
    }
  }

  template <int Index>
  static HL_INLINE typename Program::template Stored<Index> lane_of(Line& line, Blocks& blocks,
                                                                    int lane) {
    if constexpr (is_written(kUse<Index>)) {
      return 0;
    } else {
      return detail::field<Index>(kUse<Index> == RowUse::input ? blocks : line.of_row).at[lane];
    }
  }

  static HL_INLINE typename First::Result first_result(const Line& line, int lane) {
    if constexpr (Steps::kHasFirst) return line.first.get(lane);
    return {};
  }

  // Adds the block at `at`, but for its first `skipped` lanes. The compiler drops unused loads.
  template <class Set, bool IsSecond, bool Whole, class Step>
  static HL_INLINE void add(Program& program, Step& step, Line& line, int at, int skipped,
                            StateBlock<Step>& states) {
    if constexpr (IsSecond) line.template prefetch<true>(at);
    Blocks blocks;
    (fetch<Set, I>(line, at, blocks), ...);
    States<Held> held;
    HL_FUNCTOR_LOOP
    for (int lane = 0; lane < kLanes; ++lane) {
      const Record record{{lane_of<I>(line, blocks, lane)}...};
      const int col = line.col_of(at, lane);
      typename Step::Value value;
      if constexpr (IsSecond) {
        value = program.value_after(record, line.row_of(lane), col, first_result(line, lane));
        if constexpr (kHolds) held.set(lane, value);
      } else {
        value = program.value_after(record, line.row_of(lane), col);
      }
      states.set_if(Whole || lane >= skipped, lane, step.add_value(states.get(lane), col, value));
    }
    if constexpr (IsSecond && kHolds) held.template copy_to<Set>(line.held + at, line.held_stride);
  }

  // Two blocks at a time hide the latency of an addition, and short runs keep its error small.
  template <class Set, bool IsSecond, class Step>
  static HL_INLINE void reduce_line(Program& program, Step& step, Line& line,
                                    StateBlock<Step>& total) {
    constexpr int kStep = 2 * kLanes;
    reset(step, total);
    int at = 0;
    while (line.length - at >= kStep) {
      const int end =
          at + std::min(line.length - at, 2 * tuning::kRowRunSteps * kStep) / kStep * kStep;
      StateBlock<Step> runs[2];
      reset(step, runs[0]);
      reset(step, runs[1]);
      for (; at < end; at += kStep) {
        add<Set, IsSecond, true>(program, step, line, at, 0, runs[0]);
        add<Set, IsSecond, true>(program, step, line, at + kLanes, 0, runs[1]);
      }
      cpu::merge(step, runs[0], runs[1]);
      cpu::merge(step, total, runs[0]);
    }
#pragma GCC unroll 1
    for (; at < line.length; at += kLanes) {
      const int start = std::min(at, line.length - kLanes);
      add<Set, IsSecond, false>(program, step, line, start, at - start, total);
    }
  }

  template <class Set, bool IsSecond, class Step>
  static HL_INLINE void reduce_tile(Program& program, Step& step, const RowMapTile& tile,
                                    const Reduced<First>& first, Reduced<Step>& reduced) {
    for (int line = 0; line < tile.lines; ++line) {
      Line at(tile, line);
      if constexpr (IsSecond && Steps::kHasFirst) first.spread(tile, line, at.first);
      StateBlock<Step> total;
      reduce_line<Set, IsSecond>(program, step, at, total);
      assign(reduced.states, line * kLanes, total);
    }
    if (tile.turned) return;
    StateBlock<Step> of_lines;
    halve_rows(step, reduced.states, tile.lines, of_lines);
    assign(reduced.states, 0, of_lines);
  }

  template <class Step>
  static HL_INLINE void finish(Step& step, const RowMapTile& tile,
                               typename Step::State Summary::* member, Reduced<Step>& reduced) {
    auto* summaries = reinterpret_cast<Summary*>(tile.summaries);
    for (int line = 0; line < tile.lines && tile.pass == RowPass::to_summaries; ++line) {
      summaries[line].*member = reduced.states.get(line);
      summaries[line].count = tile.tile_cols;
    }
    for (int lane = 0; lane < kLanes && tile.pass == RowPass::from_summaries; ++lane) {
      reduced.states.set(lane, summaries[std::min(lane, tile.lines - 1)].*member);
    }
    const int count = tile.pass == RowPass::to_summaries ? tile.tile_cols : tile.cols;
    for (int first = 0, end = tile.turned ? tile.lines * kLanes : kLanes; first < end;
         first += kLanes) {
      HL_FUNCTOR_LOOP
      for (int lane = 0; lane < kLanes; ++lane) {
        reduced.results.set(first + lane, step.finish(reduced.states.get(first + lane), count));
      }
    }
  }

  template <int Index>
  static HL_INLINE void keep(const Line& line, Record& record, Blocks& before, Blocks& after,
                             int lane) {
    auto& result = detail::field<Index>(after).at[lane];
    const auto value = detail::field<Index>(record);
    if constexpr (kUse<Index> == RowUse::column_sums) {
      result = detail::field<Index>(before).at[lane] +
               ((lane & line.row_lanes) <= line.more_rows ? value : 0);
    } else if constexpr (is_written(kUse<Index>)) {
      result = value;
    }
  }

  template <class Set, int Index>
  static HL_INLINE void put(const Line& line, Blocks& after, T* to, int at, bool streamed) {
    const auto& lanes = detail::field<Index>(after);
    if constexpr (kUse<Index> == RowUse::row_output) {
      if (at != 0) return;
      using Stored = typename Program::template Stored<Index>;
      auto* values = reinterpret_cast<Stored*>(line.data[Index]);
      if (line.row_lanes != 0) return store<Set>(lanes, values);
      *values = lanes.at[0];
    } else if constexpr (is_written(kUse<Index>)) {
      Index == 0 && streamed ? stream<Set>(lanes, to) : store<Set>(lanes, to);
    }
  }

  template <class Set>
  static HL_INLINE void map_range(Program& program, Line& line,
                                  const States<typename Second::Result>& second, int begin, int end,
                                  const Pointers& to, bool streamed) {
    for (int at = begin; at < end; at += kLanes) {
      line.template prefetch<false>(at);
      Blocks before;
      Blocks after;
      States<Held> held;
      (fetch<Set, I>(line, at, before), ...);
      if constexpr (kHolds) held.template copy_from<Set>(line.held + at, line.held_stride);
      HL_FUNCTOR_LOOP
      for (int lane = 0; lane < kLanes; ++lane) {
        Record record{{lane_of<I>(line, before, lane)}...};
        if constexpr (kHolds) {
          program.store(record, held.get(lane), second.get(lane));
        } else {
          program.map(record, line.row_of(lane), line.col_of(at, lane), first_result(line, lane),
                      second.get(lane));
        }
        (keep<I>(line, record, before, after, lane), ...);
      }
      (put<Set, I>(line, after, to[I] + (at - begin), at, streamed), ...);
    }
  }

  // The body is whole blocks. The blocks at either end overlap it, so they are worked out first,
  // while an output that is also an input is unchanged, and stored last.
  template <class Set>
  static HL_INLINE void map_line(Program& program, Line& line,
                                 const States<typename Second::Result>& second, bool streamed) {
    const int length = Program::kMapsEveryElement ? line.length : kLanes;
    const bool peeled = streamed && length >= tuning::kPeelCols;
    const int head =
        peeled ? static_cast<int>(-reinterpret_cast<uintptr_t>(line.data[0]) % 64 / sizeof(T)) : 0;
    const int tail = (length - head) % kLanes;
    Lanes<T> ends[2][sizeof...(I)];
#pragma GCC unroll 1
    for (int part = head > 0 ? 0 : (tail > 0 ? 1 : 2); part < 3; ++part) {
      const int begin = part == 0 ? 0 : (part == 1 ? length - kLanes : head);
      const Pointers to = {(part == 2 ? line.data[I] + head : ends[part][I].at)...};
      map_range<Set>(program, line, second, begin, part == 2 ? length - tail : begin + kLanes, to,
                     streamed && part == 2);
    }
    if (head > 0) (put_end<Set, I>(ends[0][I], line.data[I], 0, head, streamed), ...);
    if (tail > 0)
      (put_end<Set, I>(ends[1][I], line.data[I] + length - kLanes, kLanes - tail, tail, streamed),
       ...);
  }

  // Only `count` lanes from `first` are new. Storing the others too would spoil streamed lines.
  template <class Set, int Index>
  static HL_INLINE void put_end(const Lanes<T>& lanes, T* to, int first, int count, bool streamed) {
    if constexpr (kUse<Index> == RowUse::output || kUse<Index> == RowUse::column_sums) {
      if (Index != 0 || !streamed) return store<Set>(lanes, to);
      std::memcpy(to + first, lanes.at + first, count * sizeof(T));
    }
  }
};

}  // namespace hl::cpu
