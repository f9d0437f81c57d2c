// Plans an element-wise kernel.

#include <algorithm>

#include "hl/cuda/alignment.h"
#include "hl/cuda/plan.h"
#include "hl/cuda/tuning.h"

namespace hl::gpu {
namespace {

using detail::ApplyLayout;
using detail::ApplyOperand;
using detail::ceil_div;

// The elements between a pack boundary and the piece's first.
int64_t lead_of(const ApplyOperand& operand, const Piece& piece, int width) {
  const int64_t size = operand.element_size;
  return bytes_into_pack(operand.at(piece.row, piece.col), width * size) >> __builtin_ctzll(size);
}

bool multiple_of(int64_t value, int width) { return (value & (width - 1)) == 0; }

Tiling tiling_for(const ApplyLayout& layout, const Piece& piece, int width) {
  // The other tilings step over up to a pack's worth of rows in 32 bits.
  constexpr int64_t kMaxRowStep = INT32_MAX / (2 * kPackBytes);
  bool aligned = multiple_of(piece.cols, width);
  for (const ApplyOperand& operand : layout) {
    if (piece.rows > 1 && std::max(operand.row_step, piece.cols) > kMaxRowStep)
      return Tiling::by_row;
    const int64_t size = operand.element_size;
    aligned = aligned && operand.col_step == 1 && !operand.guarded &&
              rows_aligned(operand.at(piece.row, piece.col), operand.row_step * size, piece.rows,
                           width * size);
  }
  if (aligned) return Tiling::aligned;
  const bool padded = !layout.packed(layout.operands[layout.primary]);
  return padded && piece.cols >= width / 2 ? Tiling::by_row : Tiling::flat;
}

ApplyShape shape_for(const ApplyLayout& layout, const Piece& piece, int width, Tiling tiling) {
  const ApplyOperand& primary = layout.operands[layout.primary];
  ApplyShape shape{};
  shape.cols = narrow(piece.cols);
  shape.elements = narrow(piece.rows * piece.cols);
  shape.lead = narrow(lead_of(primary, piece, width));
  shape.lead_step = narrow(primary.row_step & (width - 1));
  shape.wrap_period = std::min<uint32_t>(shape.cols, width);
  shape.wrap_rate = 0xffff / shape.wrap_period + 1;
  if (tiling == Tiling::by_row) {
    const int64_t most_lead = shape.lead_step == 0 ? shape.lead : width - 1;
    shape.divisor = Divisor::of(narrow(ceil_div(piece.cols + most_lead, width)));
    shape.packs = narrow(piece.rows * shape.divisor.value);
  } else {
    shape.divisor = Divisor::of(shape.cols);
    shape.packs = narrow(ceil_div(shape.elements + shape.lead, width));
  }
  return shape;
}

bool in_phase(const ApplyLayout& layout, const ApplyOperand& operand, const Piece& piece, int width,
              const ApplyPlan& plan) {
  if (operand.col_step == 0 || lead_of(operand, piece, width) != plan.shape.lead) return false;
  if (plan.tiling == Tiling::by_row)
    return multiple_of(operand.row_step - plan.shape.lead_step, width);
  // A pack that runs over the end of a row is consecutive only in a packed operand.
  return layout.packed(operand) ||
         multiple_of(plan.shape.lead | piece.cols | operand.row_step, width);
}

// Prefetching a broadcast operand would have every thread ask for the same lines.
uint32_t lookahead(const ApplyLayout& layout, const ApplyOperand& operand, const Piece& piece,
                   int64_t wave_elements) {
  if (operand.col_step == 0 || (operand.row_step == 0 && layout.rows > 1)) return 0;
  const int64_t rows = wave_elements / piece.cols;
  const int64_t elements = rows > 0 && piece.rows > 1 ? rows * operand.row_step : wave_elements;
  return elements <= INT32_MAX / kPackBytes ? narrow(elements * operand.element_size) : 0;
}

}  // namespace

ApplyPlan plan_apply(const ApplyLayout& layout, const Piece& piece, int width,
                     const DeviceFacts& device, ApplySource* sources) {
  ApplyPlan plan{};
  plan.tiling = tiling_for(layout, piece, width);
  plan.shape = shape_for(layout, piece, width, plan.tiling);
  ApplyShape& shape = plan.shape;
  const int64_t wave = device.resident_threads();
  int streams = 0;
  int64_t broadcast_row_bytes = 0;
  for (int i = 0; i < layout.count; ++i) {
    const ApplyOperand& operand = layout.operands[i];
    const int64_t size = operand.element_size;
    const int64_t row_bytes = piece.cols * operand.col_step * size;
    const int64_t row_step = piece.rows > 1 ? operand.row_step * size : 0;
    sources[i] = {operand.at(piece.row, piece.col),
                  row_step,
                  operand.col_step * operand.element_size,
                  static_cast<int32_t>(piece.rows > 1 ? row_step - row_bytes : 0),
                  lookahead(layout, operand, piece, wave * width),
                  in_phase(layout, operand, piece, width, plan),
                  0};
    shape.broadcasts_column = shape.broadcasts_column || operand.col_step == 0;
    if (sources[i].lookahead != 0 && operand.role != detail::Role::output) ++streams;
    if (operand.row_step == 0 && piece.rows > 1) broadcast_row_bytes += row_bytes;
  }

  const bool small = shape.packs < wave / tuning::kSmallApplyShare;
  const int64_t threads =
      small ? tuning::kSmallApplyThreads : (layout.only_writes ? kFillThreads : kBlockThreads);
  const int64_t blocks = ceil_div(shape.packs, threads);
  plan.grid = {narrow(blocks), 1, narrow(threads)};
  shape.first_wave_packs = shape.prefetching_packs = narrow(wave);
  const int64_t blocks_a_row = ceil_div(blocks, piece.rows);
  if (broadcast_row_bytes > tuning::kCachedRowBytes && blocks_a_row <= kMaxGridParts) {
    // The rows advance side by side, so that the broadcast row is read from memory once.
    plan.grid = {narrow(piece.rows), narrow(blocks_a_row), narrow(threads)};
  } else if (plan.tiling != Tiling::aligned && streams == 1) {
    // These kernels spend long on addresses, and one pack a thread is then too little in flight.
    shape.prefetching_packs = narrow(std::max(shape.packs - 2 * wave, wave));
  }
  return plan;
}

}  // namespace hl::gpu
