// The kernel for row and column aggregates. The reduced axis is cut into parts. With several, each
// leaves a row of states, and the same kernel then reduces the columns of those.
//
// HL_INPUT and HL_RESULT are the element types, and there are HL_INPUTS inputs.

#define HL_JOIN(type, member) hl_##type##_##member
#define HL_OF(type, member) HL_JOIN(type, member)
typedef HL_OF(HL_INPUT, stored) hl_input;

// This many values are added in order, and then the sums of such runs.
#define HL_RUN 32

// As in hl/opencl/reduce.cpp.
typedef struct {
  long input_offsets[2];  // In bytes.
  long input_lds[2];
  long out_offset;
  long out_step;
  uint results;
  uint length;  // Of the reduced axis.
  uint count;   // Of the elements behind a result.
  uint by_row;
  uint from_states;
  uint part_length;
  uint parts;
  uint tile_results;  // A group takes this many results of one part at a time.
  uint tiles;
  uint tiles_a_group;
} hl_reduce_args;

typedef struct {
  __global const char* inputs[2];
  long lds[2];
  const T* p;
} hl_source;

HL_FUNCTION hl_state hl_identity(const T* p) {
  hl_state state = {0};
  hl_init(&state, p);
  return state;
}

HL_FUNCTION hl_state hl_merged(hl_state state, hl_state other, const T* p) {
  hl_merge(&state, other, p);
  return state;
}

// `by_row` and `from_states` are constants here and below, so each use gets a loop of its own.
HL_FUNCTION hl_state hl_state_at(hl_source from, bool by_row, bool from_states, size_t result,
                                 size_t position) {
  const size_t row = by_row ? result : position;
  const size_t col = by_row ? position : result;
  if (from_states) return ((__global const hl_state*)from.inputs[0])[row * from.lds[0] + col];
#define HL_INPUT_AT(i) \
  HL_OF(HL_INPUT, widen)(((__global const hl_input*)from.inputs[i])[row * from.lds[i] + col])
  HL_OF(HL_INPUT, value) a = HL_INPUT_AT(0);
  hl_state state = hl_identity(from.p);
#if HL_INPUTS == 1
  hl_map(&state, &a, position, from.p);
#else
  HL_OF(HL_INPUT, value) b = HL_INPUT_AT(1);
  hl_map(&state, &a, &b, position, from.p);
#endif
  return state;
}

#define HL_STATE_AT(result, position) hl_state_at(from, by_row, from_states, result, position)
#define HL_ADD(state, other) state = hl_merged(state, other, from.p)
#define HL_LESSER(a, b) ((a) < (b) ? (a) : (b))

HL_FUNCTION void hl_save(hl_reduce_args args, __global char* out, uint part, uint result,
                         hl_state state, const T* p) {
  if (args.parts > 1) {
    ((__global hl_state*)out)[(size_t)part * args.results + result] = state;
    return;
  }
  __global HL_OF(HL_RESULT, stored)* to =
      (__global HL_OF(HL_RESULT, stored)*)out + result * args.out_step;
  hl_result value = HL_OF(HL_RESULT, widen)(*to);
  hl_finish(&value, state, args.count, p);
  *to = HL_OF(HL_RESULT, narrow)(value);
}

#if HL_GROUP > 1

// What one of the `sharers` items of a result adds: each so-manyth position from `position` on.
HL_FUNCTION hl_state hl_sweep(hl_source from, bool by_row, bool from_states, uint result,
                              uint position, uint end, uint sharers) {
  hl_state total = hl_identity(from.p);
  while (position < end) {
    hl_state run = hl_identity(from.p);
    for (int added = 0; added < HL_RUN && position < end; added += HL_LANES) {
      hl_state loaded[HL_LANES];
      if (position + (HL_LANES - 1) * sharers < end) {
        HL_EACH_LANE loaded[lane] = HL_STATE_AT(result, position + lane * sharers);
        HL_EACH_LANE HL_ADD(run, loaded[lane]);
      } else {
        HL_EACH_LANE loaded[lane] =
            HL_STATE_AT(result, HL_LESSER(position + lane * sharers, end - 1));
        HL_EACH_LANE {
          if (position + lane * sharers < end) HL_ADD(run, loaded[lane]);
        }
      }
      position += HL_LANES * sharers;
    }
    HL_ADD(total, run);
  }
  return total;
}

#else

HL_FUNCTION hl_state hl_sweep_row(hl_source from, uint row, uint position, uint end) {
  const bool by_row = true;
  const bool from_states = false;
  hl_state rest = hl_identity(from.p);
  if (end - position > HL_RUN) {
    hl_state totals[HL_LANES];
    HL_EACH_LANE totals[lane] = hl_identity(from.p);
    while (position + HL_LANES <= end) {
      hl_state runs[HL_LANES];
      HL_EACH_LANE runs[lane] = hl_identity(from.p);
      for (int added = 0; added < HL_RUN && position + HL_LANES <= end; ++added) {
        HL_EACH_LANE HL_ADD(runs[lane], HL_STATE_AT(row, (size_t)position + lane));
        position += HL_LANES;
      }
      HL_EACH_LANE HL_ADD(totals[lane], runs[lane]);
    }
#pragma unroll
    for (uint lanes = HL_LANES / 2; lanes > 0; lanes /= 2) {
      for (uint lane = 0; lane < lanes; ++lane) HL_ADD(totals[lane], totals[lane + lanes]);
    }
    for (; position < end; ++position) HL_ADD(rest, HL_STATE_AT(row, position));
    return hl_merged(totals[0], rest, from.p);
  }
  for (; position < end; ++position) HL_ADD(rest, HL_STATE_AT(row, position));
  return rest;
}

HL_FUNCTION void hl_sweep_columns(hl_source from, bool from_states, uint first, uint cols,
                                  uint position, uint end, hl_state* totals) {
  const bool by_row = false;
  hl_state runs[HL_TILE_COLUMNS];
  for (uint col = 0; col < cols; ++col) totals[col] = hl_identity(from.p);
  while (position < end) {
    for (uint col = 0; col < cols; ++col) runs[col] = hl_identity(from.p);
    const uint run_end = HL_LESSER(position + HL_RUN, end);
    // Several rows side by side keep more of memory busy.
    for (; position + 4 <= run_end; position += 4) {
      for (size_t col = 0; col < cols; ++col) {
#pragma unroll
        for (size_t row = 0; row < 4; ++row)
          HL_ADD(runs[col], HL_STATE_AT(first + col, position + row));
      }
    }
    for (; position < run_end; ++position) {
      for (size_t col = 0; col < cols; ++col) HL_ADD(runs[col], HL_STATE_AT(first + col, position));
    }
    for (uint col = 0; col < cols; ++col) HL_ADD(totals[col], runs[col]);
  }
}

#endif

__kernel __attribute__((reqd_work_group_size(HL_GROUP, 1, 1))) void hl_run(
    const hl_reduce_args args, const hl_scalars p, __global char* out_buffer,
    __global char* a_buffer, __global char* b_buffer) {
  const hl_source from = {
      {HL_ADDRESS(a_buffer, args.input_offsets[0]), HL_ADDRESS(b_buffer, args.input_offsets[1])},
      {args.input_lds[0], args.input_lds[1]},
      p.at};
  __global char* out = HL_ADDRESS(out_buffer, args.out_offset);
#if HL_GROUP > 1
  __local hl_state totals[HL_GROUP];
#endif
  uint tile = get_group_id(0) * args.tiles_a_group;
  const uint last_tile = HL_LESSER(tile + args.tiles_a_group, args.tiles);
  const uint tiles_a_part = args.tiles / args.parts;
  do {
    const uint part = tile / tiles_a_part;
    const uint first = (tile - part * tiles_a_part) * args.tile_results;
    const uint begin = part * args.part_length;
    const uint end = HL_LESSER(begin + args.part_length, args.length);
#if HL_GROUP > 1
    // Items that are side by side read elements that are.
    const uint item = get_local_id(0);
    const uint sharers = HL_GROUP / args.tile_results;
    const uint apart = args.by_row ? 1 : args.tile_results;
    const uint rank = item / apart & (sharers - 1);
    const uint own = first + (args.by_row ? item / sharers : item & (args.tile_results - 1));
    const uint result = HL_LESSER(own, args.results - 1);
    hl_state total;
    if (args.by_row) {
      total = hl_sweep(from, true, false, result, begin + rank, end, sharers);
    } else if (args.from_states) {
      total = hl_sweep(from, false, true, result, begin + rank, end, sharers);
    } else {
      total = hl_sweep(from, false, false, result, begin + rank, end, sharers);
    }
    for (uint left = sharers / 2; left > 0; left /= 2) {
      if (rank >= left && rank < 2 * left) totals[item] = total;
      barrier(CLK_LOCAL_MEM_FENCE);
      if (rank < left) HL_ADD(total, totals[item + left * apart]);
    }
    if (rank == 0 && own == result) hl_save(args, out, part, result, total, p.at);
#else
    const uint results = HL_LESSER(args.tile_results, args.results - first);
    if (args.by_row) {
      for (uint row = first; row < first + results; ++row) {
        hl_save(args, out, part, row, hl_sweep_row(from, row, begin, end), p.at);
      }
      continue;
    }
    hl_state totals[HL_TILE_COLUMNS];
    if (args.from_states) {
      hl_sweep_columns(from, true, first, results, begin, end, totals);
    } else {
      hl_sweep_columns(from, false, first, results, begin, end, totals);
    }
    for (uint col = 0; col < results; ++col)
      hl_save(args, out, part, first + col, totals[col], p.at);
#endif
  } while (HL_GROUP == 1 && ++tile < last_tile);
}
