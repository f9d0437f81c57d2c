// The element-wise kernel. A work-group takes tiles of consecutive elements, and each of its items
// loads HL_LANES of them, a group apart, before it runs the functor. On a CPU a group is one item,
// so its lanes are side by side.
//
// HL_OPERANDS(X) is X(position, element type, whether it is stored, only if it changed, or is
// guarded) for each operand.

#define HL_TILE (HL_GROUP * HL_LANES)

// As in hl/opencl/apply.cpp.
typedef struct {
  uint cols;
  uint multiplier;
  uint shift;
  uint elements;
  uint tiles;
  uint tiles_a_group;
  struct {
    long offset;    // In bytes.
    long row_step;  // In elements, as is the next.
    uint col_step;
    uint guard;
  } operands[HL_COUNT];
} hl_apply_args;

HL_FUNCTION uint hl_row_of(uint element, uint multiplier, uint shift) {
  return ((uint)(((ulong)element * multiplier) >> 32) + element) >> shift;
}

#define HL_ROW_OF(element) hl_row_of(element, args.multiplier, args.shift)
#define HL_AT(i, type, row, col)                                                  \
  ((__global hl_##type##_stored*)HL_ADDRESS(buffer##i, args.operands[i].offset) + \
   (row) * args.operands[i].row_step + (col) * args.operands[i].col_step)
// Whether the operand's elements of this tile follow each other.
#define HL_CONSECUTIVE(i)            \
  (args.operands[i].col_step != 0 && \
   (in_one_row || (whole && args.operands[i].row_step == args.cols)))

// Runs `statement` for each lane that has an element, with `at` as that element's address. A core
// walks along the rows, and a GPU's item divides.
#if HL_GROUP == 1
// These loops are short, and compile in half the time as they stand.
#define HL_FOR _Pragma("clang loop vectorize(disable) unroll(disable)") for
#define HL_EACH_ELEMENT(i, type, statement)                                                  \
  HL_FOR(size_t lane = 0, row = first_row, col = first_col; lane < filled; ++row, col = 0) { \
    __global hl_##type##_stored* at = HL_AT(i, type, row, col);                              \
    const bool down = args.cols == 1;                                                        \
    const long step = down ? args.operands[i].row_step : args.operands[i].col_step;          \
    const uint run_end =                                                                     \
        !down && lane + args.cols - col < filled ? lane + args.cols - col : filled;          \
    HL_FOR(; step == 1 && lane + 4 <= run_end;) {                                            \
      _Pragma("unroll") for (int k = 0; k < 4; ++k, ++lane, ++at) statement;                 \
    }                                                                                        \
    HL_FOR(; lane < run_end; ++lane, at += step) statement;                                  \
  }
#else
#define HL_EACH_ELEMENT(i, type, statement)                                           \
  HL_EACH_LANE {                                                                      \
    const uint element = first + item + lane * HL_GROUP;                              \
    const uint row = HL_ROW_OF(element);                                              \
    __global hl_##type##_stored* at = HL_AT(i, type, row, element - row * args.cols); \
    if (item + lane * HL_GROUP < filled) statement;                                   \
  }
#endif

// Lanes past the end repeat the tile's first element, so the functor sees only the caller's values.
#define HL_LOAD(i, type, stored, if_changed, guarded)                                \
  hl_##type##_stored old##i[HL_LANES];                                               \
  hl_##type##_value value##i[HL_LANES];                                              \
  if (HL_CONSECUTIVE(i)) {                                                           \
    __global hl_##type##_stored* from = HL_AT(i, type, first_row, first_col) + item; \
    HL_EACH_LANE old##i[lane] = from[lane * HL_GROUP];                               \
  } else {                                                                           \
    if (in_one_row || !whole) {                                                      \
      const hl_##type##_stored repeated = *HL_AT(i, type, first_row, first_col);     \
      HL_EACH_LANE old##i[lane] = repeated;                                          \
    }                                                                                \
    if (!in_one_row) HL_EACH_ELEMENT(i, type, old##i[lane] = *at)                    \
  }

#define HL_WIDEN(i, type, stored, if_changed, guarded) \
  hl_##type##_value own##i = hl_##type##_widen(old##i[lane]);
#define HL_PASS(i, type, stored, if_changed, guarded) &own##i,
#define HL_KEEP_LANE(i, type, stored, if_changed, guarded) value##i[lane] = own##i;
#define HL_CHANGED(i, type) !hl_same_bits(value##i[lane], hl_##type##_widen(old##i[lane]))

#define HL_PUT(i, type, if_changed, place) \
  if (!if_changed || HL_CHANGED(i, type)) place = hl_##type##_narrow(value##i[lane])
#define HL_STORE(i, type, stored, if_changed, guarded)                                             \
  if (guarded) {                                                                                   \
    HL_EACH_LANE {                                                                                 \
      if (item + lane * HL_GROUP < filled && HL_CHANGED(i, type)) *fault = args.operands[i].guard; \
    }                                                                                              \
  } else if (stored && HL_CONSECUTIVE(i)) {                                                        \
    __global hl_##type##_stored* to = HL_AT(i, type, first_row, first_col) + item;                 \
    HL_EACH_LANE HL_PUT(i, type, if_changed, to[lane * HL_GROUP]);                                 \
  } else if (stored) {                                                                             \
    HL_EACH_ELEMENT(i, type, HL_PUT(i, type, if_changed, *at))                                     \
  }

#define HL_BUFFER(i, type, stored, if_changed, guarded) , __global char* buffer##i

__kernel __attribute__((reqd_work_group_size(HL_GROUP, 1, 1))) void hl_run(
    const hl_apply_args args, const hl_scalars p, __global uint* fault HL_OPERANDS(HL_BUFFER)) {
  const uint item = HL_GROUP == 1 ? 0 : get_local_id(0);
  uint tile = get_group_id(0) * args.tiles_a_group;
  const uint end = tile + args.tiles_a_group < args.tiles ? tile + args.tiles_a_group : args.tiles;
  do {
    const uint first = tile * HL_TILE;
    const uint first_row = HL_ROW_OF(first);
    const uint first_col = first - first_row * args.cols;
    const bool whole = first + HL_TILE <= args.elements;
    const uint filled = whole ? HL_TILE : args.elements - first;
    const bool in_one_row = first_col + HL_TILE <= args.cols;
    HL_OPERANDS(HL_LOAD)
    HL_EACH_LANE {
      HL_OPERANDS(HL_WIDEN)
      hl_body(HL_OPERANDS(HL_PASS) p.at);
      HL_OPERANDS(HL_KEEP_LANE)
    }
    HL_OPERANDS(HL_STORE)
  } while (HL_GROUP == 1 && ++tile < end);
}
