#include "hl/api/c/index_call.h"

#include <algorithm>

namespace hl::api {
namespace {

constexpr const char* kPreposition = "at place";

}  // namespace

hl_view column_at(const OpCall& call, int position, int64_t size) {
  const detail::Argument& list = call.arguments[position];
  const bool is_row = list.rows == 1;
  if (size != 0 || !list.empty()) {
    check_shape(call.function, list, is_row ? 1 : size, is_row ? size : 1);
  }
  if (size > INT32_MAX) fail_side_too_long(call.function, list);
  const hl_view& view = *call.views[position];
  return {view.data, size, 1, is_row ? 1 : view.ld, view.dtype};
}

detail::IntList list_at(const OpCall& call, int position, int64_t size) {
  call.check_output_dtype(HL_I32, HL_I32, position);
  const hl_view column = column_at(call, position, size);
  return {static_cast<const int*>(column.data), column.ld, static_cast<int>(size)};
}

Pairs pairs_at(const OpCall& call, int position, int64_t size) {
  const detail::Argument& pairs = call.arguments[position];
  call.check_output_dtype(HL_I32, HL_I32, position);
  check_shape(call.function, pairs, size, 2);
  if (size > INT32_MAX) fail_side_too_long(call.function, pairs);
  const auto* first = static_cast<const int*>(pairs.data);
  return {{first, pairs.ld, static_cast<int>(size)},
          {size > 0 ? first + 1 : first, pairs.ld, static_cast<int>(size)}};
}

BadValues::BadValues(const OpCall& call, const char* problem)
    : function_(call.function), problem_(problem) {
  if (call.place == Place::cpu) return;
  workspace_ = gpu::workspace(function_);
  sink_ = {workspace_.fault, gpu::value_fault_code(function_, problem, kPreposition)};
}

detail::Indices BadValues::indices(const detail::IntList& list, int least, int64_t limit) const {
  return {list, least, static_cast<uint32_t>(std::min(limit, int64_t{1} << 31)), sink_};
}

detail::Ranges BadValues::ranges(const Pairs& pairs, int64_t limit) const {
  return {pairs.first, pairs.second, limit, 0, sink_};
}

detail::Ranges BadValues::ranges(const detail::IntList& bounds, int64_t limit) const {
  const int count = bounds.size - 1;
  return {{bounds.data, bounds.step, count},
          {count > 0 ? bounds.data + bounds.step : bounds.data, bounds.step, count},
          limit,
          1,
          sink_};
}

void BadValues::finish() const {
  if (first_found_ == UINT64_MAX) return;
  detail::fail(function_,
               problem_ + detail::found_at(static_cast<int>(first_found_),
                                           static_cast<int64_t>(first_found_ >> 32), kPreposition));
}

hl_dtype check_sum_types(const OpCall& call, int position) {
  const hl_dtype dtype = call.floating_dtype({position});
  call.check_dtype_or_float(dtype, 0);
  return dtype;
}

}  // namespace hl::api
