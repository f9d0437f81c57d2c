// Running sums along rows, on CUB's block scan. Its device scan adds in an order that changes from
// run to run, so it does not serve here. A block takes whole rows, or a part of one. In that case a
// first pass finds each part's total, and those are scanned in turn.

#include <algorithm>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_scan.cuh>

#include "hl/cuda/alignment.h"
#include "hl/cuda/launch.cuh"
#include "hl/cuda/overlap.cuh"
#include "hl/ops/device_ops.h"
#include "hl/runtime/context.h"

namespace hl::gpu {
namespace {

using detail::ceil_div;
using detail::element_of;
using detail::RowScan;

constexpr int kItems = 8;
constexpr int kTile = kBlockThreads * kItems;
// A block carries its sum over at most this many tiles, in order.
constexpr int64_t kMostTiles = 64;

// The sum since the last start of a row, and whether there was one.
template <class Sum>
struct Running {
  Sum sum;
  int restarted;
};

struct Join {
  template <class Sum>
  __device__ HL_INLINE Running<Sum> operator()(Running<Sum> a, Running<Sum> b) const {
    return {b.restarted != 0 ? b.sum : a.sum + b.sum, a.restarted | b.restarted};
  }
};

template <class Sum>
struct ScanArgs {
  hl_view out;  // Without data in the pass that finds totals.
  hl_view x;
  bool inclusive;
  // A block takes `block_rows` rows, or else one of a row's `parts`, of `cols` elements.
  uint32_t block_rows;
  Divisor cols;
  Divisor parts;
  Sum* part_sums;  // Each part's total in that pass, and the sum before it in the other.
};

template <class Out, class In, class Sum>
__global__ void __launch_bounds__(kBlockThreads) scan_kernel(const ScanArgs<Sum> args) {
  using Exchange = cub::BlockExchange<Sum, kBlockThreads, kItems>;
  using Scan = cub::BlockScan<Running<Sum>, kBlockThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Exchange::TempStorage exchange;
  __shared__ typename Scan::TempStorage scan;
  const uint32_t row_block = args.parts.divide(blockIdx.x);
  const int64_t first_row = int64_t{row_block} * args.block_rows;
  const int64_t first_col = int64_t{blockIdx.x - row_block * args.parts.value} * args.cols.value;
  const auto count =
      static_cast<uint32_t>(::min(int64_t{args.block_rows}, args.x.rows - first_row) *
                            ::min(int64_t{args.cols.value}, args.x.cols - first_col));
  const auto offset_of = [&](const hl_view& view, uint32_t place) {
    const uint32_t row = args.cols.divide(place);
    return row * view.ld + (place - row * args.cols.value);
  };
  const In* x = &element_of<In>(args.x, first_row, first_col);
  const bool writes = args.out.data != nullptr;
  wait_for_previous_kernel();
  const Sum before = writes && args.part_sums != nullptr ? args.part_sums[blockIdx.x] : 0;

  Running<Sum> carried{0, 0};
  for (uint32_t first = 0; first < count; first += kTile) {
    In loaded[kItems];
    Sum values[kItems];
#pragma unroll
    for (int i = 0; i < kItems; ++i)
      loaded[i] = x[offset_of(args.x, ::min(first + threadIdx.x + i * kBlockThreads, count - 1))];
#pragma unroll
    for (int i = 0; i < kItems; ++i)
      values[i] = first + threadIdx.x + i * kBlockThreads < count ? static_cast<Sum>(loaded[i]) : 0;
    Exchange(exchange).StripedToBlocked(values, values);

    const uint32_t own_first = first + threadIdx.x * kItems;
    uint32_t col = own_first - args.cols.divide(own_first) * args.cols.value;
    uint32_t restarted = 0;  // Bit i: a row starts at or before item i.
    Sum sum = 0;
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      if (col == 0 && own_first + i < count) {
        sum = 0;
        restarted |= ~0U << i;
      }
      col = col + 1 == args.cols.value ? 0 : col + 1;
      const Sum next = sum + values[i];
      values[i] = args.inclusive ? next : sum;
      sum = next;
    }
    Running<Sum> earlier;
    Running<Sum> tile;
    Scan(scan).ExclusiveScan(Running<Sum>{sum, restarted != 0 ? 1 : 0}, earlier, Running<Sum>{0, 0},
                             Join{}, tile);
    const Sum base = Join{}(carried, earlier).sum;
    carried = Join{}(carried, tile);
    __syncthreads();
    if (!writes) continue;

#pragma unroll
    for (int i = 0; i < kItems; ++i)
      values[i] = before + ((restarted >> i & 1) != 0 ? values[i] : base + values[i]);
    Exchange(exchange).BlockedToStriped(values, values);
    Out* out = &element_of<Out>(args.out, first_row, first_col);
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      const uint32_t place = first + threadIdx.x + i * kBlockThreads;
      if (place < count) out[offset_of(args.out, place)] = values[i];
    }
    __syncthreads();
  }
  if (!writes && threadIdx.x == 0) args.part_sums[blockIdx.x] = carried.sum;
}

template <class Out, class In, class Sum>
void scan_rows(hl_context& context, const RowScan& job) {
  const char* function = job.function;
  const int64_t rows = job.x.rows;
  const int64_t cols = job.x.cols;
  const int64_t wave = device_facts(function).resident_threads() / kBlockThreads;
  // Reading a row twice pays only where whole rows would leave most of the device idle.
  const int64_t tiles = ceil_div(cols, kTile);
  const bool whole = tiles <= kMostTiles && (tiles <= 4 || 4 * rows >= wave);
  const int64_t part_tiles = std::clamp<int64_t>(rows * tiles / (4 * wave), 1, kMostTiles);
  const int64_t part_cols = whole ? cols : part_tiles * kTile;
  const int64_t parts = ceil_div(cols, part_cols);
  // Several tiles' worth of rows leave less of the last tile empty.
  const int64_t block_rows =
      whole ? std::max<int64_t>(std::min<int64_t>(part_tiles, 4) * kTile / cols, 1) : 1;

  ScanArgs<Sum> args{job.out,
                     job.x,
                     job.scan == detail::Scan::inclusive,
                     narrow(block_rows),
                     Divisor::of(narrow(part_cols)),
                     Divisor::of(narrow(parts)),
                     nullptr};
  const Grid grid{narrow(ceil_div(rows, block_rows) * parts), 1, kBlockThreads};
  const detail::Temporary sums(function, context, parts > 1 ? rows * parts * sizeof(Sum) : 0);
  if (parts > 1) {
    args.part_sums = reinterpret_cast<Sum*>(sums.data());
    ScanArgs<Sum> totals = args;
    totals.out.data = nullptr;
    launch(function, scan_kernel<Out, In, Sum>, grid, totals);
    const hl_view matrix{sums.data(), rows, parts, parts, detail::compute_dtype(job.x.dtype)};
    scan_rows<Sum, Sum, Sum>(context, {function, detail::Scan::exclusive, matrix, matrix});
  }
  launch(function, scan_kernel<Out, In, Sum>, grid, args);
}

}  // namespace

void run(hl_context& context, const RowScan& job) {
  job.visit([&](auto out, auto in, auto sum) {
    scan_rows<decltype(out), decltype(in), decltype(sum)>(context, job);
  });
}

}  // namespace hl::gpu
