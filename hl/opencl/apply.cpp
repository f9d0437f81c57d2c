// Plans and launches apply.cl.

#include <algorithm>

#include "hl/core/divisor.h"
#include "hl/core/piece.h"
#include "hl/opencl/launch.h"
#include "hl/opencl/tuning.h"

namespace hl::opencl {
namespace {

using detail::ApplyLayout;
using detail::ApplyOperand;
using detail::ceil_div;
using detail::text;
using detail::TextCall;

// As in apply.cl, where it ends after the call's operands.
struct Args {
  detail::Divisor cols;
  uint32_t elements;
  uint32_t tiles;
  uint32_t tiles_a_group;
  struct Operand {
    int64_t offset;
    int64_t row_step;
    uint32_t col_step;
    uint32_t guard;
  } operands[detail::kMaxOperands];
};

int lanes_for(const Queue& queue, const ApplyLayout& layout) {
  if (queue.group_items == 1) return tuning::kCoreApplyLanes;
  int widest = 0;
  for (const ApplyOperand& operand : layout) widest = std::max(widest, operand.element_size);
  return std::max(tuning::kItemApplyBytes / widest, 4);
}

TextProgram& apply_program(Queue& queue, const TextCall& call, const ApplyLayout& layout) {
  uint32_t guarded = 0;
  for (int i = 0; i < layout.count; ++i) guarded |= layout.operands[i].guarded ? 1U << i : 0;
  return program_for(queue, call, "opencl/apply.cl", guarded, [&] {
    std::string macros = text("#define HL_LANES ", lanes_for(queue, layout), "\n#define HL_COUNT ",
                              layout.count, "\n#define HL_OPERANDS(X)");
    for (int i = 0; i < layout.count; ++i) {
      const ApplyOperand& operand = layout.operands[i];
      macros += text(" X(", i, ", ", detail::name_of(call.dtypes[i]), ", ", operand.stored(), ", ",
                     operand.role == detail::Role::maybe_output, ", ", operand.guarded, ')');
    }
    return macros + '\n';
  });
}

void queue_apply(Queue& queue, const TextCall& call, const ApplyLayout& layout) {
  Args args{};
  BufferPlace places[detail::kMaxOperands];
  std::vector<cl_mem> buffers = {queue.faults()()};
  for (int i = 0; i < layout.count; ++i) {
    const ApplyOperand& operand = layout.operands[i];
    const char* last = operand.at(layout.rows - 1, layout.cols - 1);
    places[i] = queue.locate(call.function, operand.name, operand.data,
                             last + operand.element_size - operand.data);
    buffers.push_back(places[i].buffer());
    args.operands[i] = {
        0, operand.row_step, static_cast<uint32_t>(operand.col_step),
        operand.guarded ? queue.fault_code(call.function, detail::guard_problem(operand)) : 0};
  }
  TextProgram& program = apply_program(queue, call, layout);
  const auto tile = static_cast<int64_t>(queue.group_items) * lanes_for(queue, layout);
  for (auto piece = next_piece(layout, {}); piece.rows > 0; piece = next_piece(layout, piece)) {
    for (int i = 0; i < layout.count; ++i) {
      const ApplyOperand& operand = layout.operands[i];
      args.operands[i].offset = static_cast<int64_t>(places[i].offset) +
                                (operand.at(piece.row, piece.col) - operand.data);
    }
    args.cols = detail::Divisor::of(piece.cols);
    args.elements = piece.rows * piece.cols;
    args.tiles = ceil_div(args.elements, tile);
    args.tiles_a_group = tiles_a_group(queue, args.tiles, args.elements);
    program.launch(queue, call, ceil_div(args.tiles, args.tiles_a_group), &args,
                   offsetof(Args, operands) + layout.count * sizeof(Args::Operand), buffers);
  }
}

}  // namespace

void run(hl_context& context, const TextCall& call, const ApplyLayout& layout) {
  on_queue(call.function, context, [&](Queue& queue) { queue_apply(queue, call, layout); });
}

}  // namespace hl::opencl
