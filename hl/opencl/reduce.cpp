// Plans and launches reduce.cl. The order of additions depends on the shape and the device alone.

#include <algorithm>
#include <list>

#include "hl/opencl/launch.h"
#include "hl/opencl/tuning.h"
#include "hl/runtime/context.h"

namespace hl::opencl {
namespace {

using detail::ceil_div;
using detail::ReduceLayout;
using detail::TextCall;

// 64 runs of 32: the most that are added in order into one state.
constexpr int64_t kMostInOrder = 2048;

// As in reduce.cl.
struct Args {
  uint64_t input_offsets[2];
  int64_t input_lds[2];
  uint64_t out_offset;
  int64_t out_step;
  uint32_t results;
  uint32_t length;
  uint32_t count;
  uint32_t by_row;
  uint32_t from_states;
  uint32_t part_length;
  uint32_t parts;
  uint32_t tile_results;
  uint32_t tiles;
  uint32_t tiles_a_group;
};

// The items of a GPU's group that share a result.
int64_t sharers_for(const Queue& queue, const Args& args) {
  const auto group = static_cast<int64_t>(queue.group_items);
  if (args.by_row == 0) {
    int64_t columns = 1;
    while (columns < std::min({int64_t{args.results}, tuning::kGroupTileColumns, group}))
      columns *= 2;
    // Few rows leave nothing to share.
    while (columns < group && group / columns * tuning::kIdleItemRowValues > args.length)
      columns *= 2;
    return group / columns;
  }
  const int64_t enough_items = queue.device->compute_units * tuning::kGroupsAUnit * group / 4;
  int64_t sharers = 1;
  for (; sharers < group; sharers *= 2) {
    const bool full = args.results * sharers >= enough_items && sharers >= 8;
    if (sharers * (full ? tuning::kItemRowValues : tuning::kIdleItemRowValues) >= args.length)
      break;
  }
  return sharers;
}

// Fills in the tiles and the parts.
void plan(const Queue& queue, Args& args) {
  const int64_t length = std::max<int64_t>(args.length, 1);
  int64_t step = 1;  // A part's length is a multiple of it.
  int64_t parts = 1;
  if (queue.group_items == 1) {
    step = args.by_row != 0 ? tuning::kCoreRowLanes : 1;
    const int64_t strips = ceil_div(args.results, tuning::kCoreTileColumns);
    args.tile_results = args.by_row != 0 ? ceil_div(tuning::kCoreTileColumns, length)
                                         : ceil_div(args.results, strips);
  } else {
    step = sharers_for(queue, args);
    args.tile_results = queue.group_items / step;
    const int64_t wanted = queue.device->compute_units * tuning::kGroupsAUnit;
    parts = std::min(wanted / ceil_div(args.results, args.tile_results),
                     length / (step * 2 * tuning::kItemRowValues));
  }
  parts = std::max(parts, ceil_div(length, step * kMostInOrder));
  args.part_length = detail::round_up(ceil_div(length, parts), step);
  args.parts = ceil_div(length, args.part_length);
  args.tiles = ceil_div(args.results, args.tile_results) * args.parts;
  args.tiles_a_group = tiles_a_group(queue, args.tiles, length * args.results);
}

TextProgram& reduce_program(Queue& queue, const TextCall& call) {
  return program_for(queue, call, "opencl/reduce.cl", 0, [&] {
    // A large state has fewer lanes, so that they stay in registers.
    const int item_lanes = tuning::kItemReduceLanes / (call.state_bytes() > 16 ? 4 : 1);
    return detail::text(
        "#define HL_LANES ", queue.group_items == 1 ? tuning::kCoreRowLanes : item_lanes,
        "\n#define HL_TILE_COLUMNS ", tuning::kCoreTileColumns, "\n#define HL_RESULT ",
        detail::name_of(call.dtypes[0]), "\n#define HL_INPUT ", detail::name_of(call.dtypes[1]),
        "\n#define HL_INPUTS ", call.count - 1, '\n');
  });
}

// `states` keeps each pass's partial results.
void queue_reduce(hl_context& context, Queue& queue, const TextCall& call, bool by_row,
                  const ReduceLayout& layout, std::list<detail::Temporary>& states) {
  const char* function = call.function;
  Args args{};
  args.results = by_row ? layout.rows : layout.cols;
  args.length = args.count = by_row ? layout.cols : layout.rows;
  args.by_row = by_row ? 1 : 0;
  args.out_step = layout.dst_step;
  const BufferPlace out = queue.locate(
      function, "out", layout.dst, ((args.results - 1) * layout.dst_step + 1) * layout.dst_size);
  BufferPlace inputs[2];
  const int read = args.length > 0 ? std::min(layout.count, detail::kMaxReduceInputs) : 0;
  for (int i = 0; i < read; ++i) {
    const detail::ReduceInput& input = layout.inputs[i];
    inputs[i] = queue.locate(function, call.text->parameters[i].name.c_str(), input.data,
                             ((layout.rows - 1) * input.ld + layout.cols) * layout.element_size);
    args.input_offsets[i] = inputs[i].offset;
    args.input_lds[i] = input.ld;
  }
  TextProgram& program = reduce_program(queue, call);
  while (true) {
    plan(queue, args);
    BufferPlace to = out;
    if (args.parts > 1) {
      const size_t bytes = size_t{args.parts} * args.results * call.state_bytes();
      to = queue.locate(function, "scratch memory",
                        states.emplace_back(function, context, bytes).data(), bytes);
    }
    args.out_offset = to.offset;
    program.launch(queue, call, ceil_div(args.tiles, args.tiles_a_group), &args, sizeof(args),
                   {to.buffer(), inputs[0].buffer(), inputs[1].buffer()});
    if (args.parts == 1) return;
    inputs[0] = to;
    args.input_offsets[0] = to.offset;
    args.input_lds[0] = args.results;
    args.length = args.parts;
    args.by_row = 0;
    args.from_states = 1;
  }
}

}  // namespace

void run(hl_context& context, const TextCall& call, detail::Axis axis, const ReduceLayout& layout) {
  std::list<detail::Temporary> states;
  on_queue(call.function, context, [&](Queue& queue) {
    queue_reduce(context, queue, call, axis == detail::Axis::row, layout, states);
  });
}

}  // namespace hl::opencl
