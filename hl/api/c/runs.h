// Drives the reduction of runs of rows, for ranges and for scatters.
#pragma once

#include "hl/api/c/each_index.h"
#include "hl/api/c/index_call.h"
#include "hl/ops/span_job.h"

namespace hl::api {

/// Reduces the chunks of each level, and then `items` items. `along` is the side of x that the runs
/// lie on.
void reduce_runs(const OpCall& call, const hl_view& out, const hl_view& x, const detail::Runs& runs,
                 int64_t items, detail::RunResult result, double alpha = 1,
                 detail::Axis along = detail::Axis::row);

template <class TargetOf>
struct MakeKeys {
  TargetOf target_of;
  uint64_t skipped_key;
  uint64_t* keys;
  uint32_t* order;

  HL_HOST_DEVICE void operator()(int64_t row) const {
    const int64_t target = target_of(row);
    keys[row] = target >= 0 ? target : skipped_key;
    order[row] = static_cast<uint32_t>(row);
  }
};

/// out[target_of(i)] += alpha * x[i], unless the target is -1. x has 1 to 2^31 - 1 rows.
template <class TargetOf>
void scatter_add(const OpCall& call, const hl_view& out, const hl_view& x, double alpha,
                 const TargetOf& target_of) {
  const auto count = static_cast<uint32_t>(x.rows);
  const detail::Temporary memory(call.function, call.context,
                                 2 * (sizeof(uint64_t) + sizeof(uint32_t)) * count);
  auto* keys = reinterpret_cast<uint64_t*>(memory.data());
  auto* order = reinterpret_cast<uint32_t*>(keys + 2 * x.rows);
  const auto skipped_key = static_cast<uint64_t>(out.rows);
  run_for_each_index(call, count, MakeKeys<TargetOf>{target_of, skipped_key, keys, order});
  detail::SortArrays sorted{{keys, keys + count}, {order, order + count}};
  run_on_device(call, detail::PairSort{call.function, sorted, count, 0,
                                       64 - __builtin_clzll(skipped_key | 1)});
  reduce_runs(call, out, x, {count, {}, nullptr, sorted.keys[0], sorted.values[0], skipped_key},
              count, detail::RunResult::added_sum, alpha);
}

}  // namespace hl::api
