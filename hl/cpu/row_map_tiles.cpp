#include "hl/cpu/row_map_tiles.h"

#include "hl/cpu/tuning.h"

namespace hl::cpu {
namespace {

using detail::ApplyOperand;
using detail::RowUse;

bool is_staged(const RowMapJob& job, const ApplyOperand& operand) {
  return job.turned || operand.element_size == 2 || operand.col_step == 0;
}

// Buffers a whole number of pages apart would make loads wait for unrelated stores.
int64_t buffer_bytes(const RowMapJob& job) {
  const int64_t elements = detail::round_up(job.tile_rows, job.turned ? kLanes : 1) * job.tile_cols;
  return detail::round_up(elements * job.layout.compute_size(), 64) + kGatherSlack + 64;
}

int64_t held_buffers(const RowMapJob& job) {
  return detail::ceil_div(job.kernels.held_bytes, job.layout.compute_size());
}

}  // namespace

RowMapTiles::RowMapTiles(const RowMapJob& job)
    : scratch_((job.layout.count + 1 + held_buffers(job)) * buffer_bytes(job)),
      job_(job),
      layout_(job.layout),
      buffer_bytes_(buffer_bytes(job)) {
  tile_.held = buffer(layout_.count + 1);
  tile_.turned = job.turned;
  tile_.streamed = job.streamed;
  tile_.cols = static_cast<int>(layout_.cols);
}

RowMapTiles::~RowMapTiles() {
  if (job_.streamed) finish_streaming();
}

void RowMapTiles::stage_elements(int index, const Region& region, const Region& next) {
  const ApplyOperand& operand = layout_.operands[index];
  auto& port = tile_.operands[index];
  const int size = layout_.compute_size();
  const bool staged = is_staged(job_, operand);
  const bool broadcast = operand.row_step == 0 && !operand.stored();
  port.data = staged ? buffer(index) : operand.at(region.row, region.col);
  port.line_step = (staged && !broadcast ? tile_.length : operand.row_step) * size;
  const bool needs_no_fetching = index == 0 && job_.streamed;
  port.upcoming = needs_no_fetching ? buffer(index) : operand.at(next.row, next.col);
  if (!staged || operand.stored() || (broadcast && broadcast_col_ == region.col)) return;

  const Region part{region.row, region.col, broadcast ? 1 : region.rows, region.cols};
  if (!job_.turned) return widen(layout_, index, part, port.data);
  RowsAt rows{operand.at(part.row, 0), operand.row_step * size, part.rows, part.cols, size};
  if (operand.element_size == 2 || operand.col_step == 0) {
    rows.data = buffer(layout_.count);
    rows.step = part.cols * size;
    widen(layout_, index, part, rows.data);
  }
  turn(rows, port.data);
}

void RowMapTiles::stage_row_values(int index, const Region& region) {
  const ApplyOperand& operand = layout_.operands[index];
  const int64_t size = std::max(operand.element_size, 4);
  char* values = buffer(index);
  tile_.operands[index] = {values, (job_.turned ? kLanes : 1) * size, values};
  if (operand.stored()) return;
  widen(layout_, index, {region.row, 0, region.rows, 1}, values);
  // The kernel loads a block of them for each line.
  for (int64_t i = region.rows; i < region.rows + kLanes - 1; ++i) {
    std::memcpy(values + i * size, values + (region.rows - 1) * size, size);
  }
  if (layout_.uses[index] != RowUse::labels) return;
  for (int64_t i = 0; i < region.rows; ++i) {
    const int label = reinterpret_cast<const int*>(values)[i];
    if (!detail::is_bad_label(label, tile_.cols, layout_.ignored_label)) continue;
    detail::fail(layout_.function,
                 label_problem(operand) + detail::found_at(label, region.row + i));
  }
}

void RowMapTiles::unstage(int index, const Region& region) {
  const ApplyOperand& operand = layout_.operands[index];
  const char* results = buffer(index);
  const int size = layout_.compute_size();
  if (layout_.uses[index] == RowUse::row_output && region.col == 0) {
    return narrow(results, layout_, index, {region.row, 0, region.rows, 1});
  }
  if (layout_.uses[index] != RowUse::output || !is_staged(job_, operand)) return;
  if (!job_.turned) return narrow(results, layout_, index, region);
  if (operand.element_size != 2) {
    return turn_back(results, {operand.at(region.row, 0), operand.row_step * size, region.rows,
                               region.cols, size});
  }
  turn_back(results, {buffer(layout_.count), region.cols * size, region.rows, region.cols, size});
  narrow(buffer(layout_.count), layout_, index, region);
}

void RowMapTiles::run(RowPass pass, const Region& region, const Region& next, char* summaries) {
  tile_.pass = pass;
  tile_.lines = static_cast<int>(job_.turned ? detail::ceil_div(region.rows, kLanes) : region.rows);
  tile_.tile_cols = static_cast<int>(region.cols);
  tile_.length = tile_.tile_cols * (job_.turned ? kLanes : 1);
  tile_.first_row = static_cast<int>(region.row);
  tile_.last_row = static_cast<int>(region.row + region.rows - 1);
  tile_.first_col = static_cast<int>(region.col);
  tile_.summaries = summaries;
  const bool maps = pass != RowPass::to_summaries;
  for (int i = 0; i < layout_.count; ++i) {
    const RowUse use = layout_.uses[i];
    const bool needed = maps || (use == RowUse::input && i < layout_.loaded_end);
    if (use == RowUse::column_sums || (is_per_element(use) && !needed)) {
      tile_.operands[i] = {buffer(i), 0, buffer(i)};
    } else if (is_per_element(use)) {
      stage_elements(i, region, next);
    } else {
      stage_row_values(i, region);
    }
  }
  broadcast_col_ = region.col;
  job_.kernels.run(job_.kernels.program, tile_);
  for (int i = 0; maps && is_written(layout_.uses[i]); ++i) unstage(i, region);
}

// Adds the sums in the buffers to `totals`, and starts them afresh.
template <class Sum>
void RowMapTiles::move_sums(int64_t cols, Sum* totals) {
  for (int i = 0; is_written(layout_.uses[i]); ++i) {
    if (layout_.uses[i] != RowUse::column_sums) continue;
    auto* sums = reinterpret_cast<Sum*>(buffer(i));
    for (int64_t col = 0; col < cols && job_.turned; ++col) {
      Sum* lanes = sums + col * kLanes;
      for (int half = kLanes / 2; half > 0; half /= 2) {
        for (int lane = 0; lane < half; ++lane) lanes[lane] += lanes[half + lane];
      }
      sums[col] = lanes[0];
    }
    HL_SIMD_LOOP
    for (int64_t col = 0; col < cols; ++col) totals[col] += sums[col];
    std::fill_n(sums, cols * (job_.turned ? kLanes : 1), Sum{0});
    totals += cols;
  }
}

void RowMapTiles::run_rows(const Region& region, char* summaries, char* totals) {
  const int64_t row_bytes = region.cols * layout_.compute_size();
  const int64_t lanes = job_.turned ? kLanes : 1;
  if (job_.sums > 0) std::memset(totals, 0, job_.sums * row_bytes);
  for (int i = 0; is_written(layout_.uses[i]); ++i) {
    if (layout_.uses[i] == RowUse::column_sums) std::memset(buffer(i), 0, lanes * row_bytes);
  }
  int64_t summed = 0;
  for (int64_t done = 0; done < region.rows;) {
    const int64_t rows = std::min(job_.tile_rows, region.rows - done);
    const Region tile{region.row + done, region.col, rows, region.cols};
    done += rows;
    // Past the matrix, a prefetch does no harm.
    const bool along_row = done == region.rows && region.cols < layout_.cols;
    const Region next{along_row ? region.row : region.row + done,
                      region.col + (along_row ? region.cols : 0), 0, 0};
    run(summaries == nullptr ? RowPass::both : RowPass::from_summaries, tile, next, summaries);
    if (summaries != nullptr) summaries += rows * job_.kernels.summary_bytes;
    if (job_.sums == 0 || (done - summed < lanes * tuning::kColumnRunRows && done < region.rows))
      continue;
    summed = done;
    if (layout_.dtype == HL_F64) {
      move_sums(region.cols, reinterpret_cast<double*>(totals));
    } else {
      move_sums(region.cols, reinterpret_cast<float*>(totals));
    }
  }
}

}  // namespace hl::cpu
