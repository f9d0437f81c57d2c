// The kinds of op that run a functor on an engine. Only the choice of kernel is a template; the
// checks are compiled once.
#pragma once

#include <optional>

#include "hl/api/c/op_call.h"
#include "hl/runtime/context.h"
#include "hl_matrix_apply.cuh"

namespace hl::api {

/// For operands of any types, of which the first Outputs are written.
template <int Count, int Outputs = 1>
HL_FLATTEN __attribute__((noinline)) detail::ApplyLayout lay_out_map(
    const char* function, const detail::Argument* arguments) {
  // The engines would take an output of another shape as broadcast, and object only to its change.
  for (int i = 0; Outputs > 1 && i < Outputs; ++i) {
    check_matrix(function, arguments[i], false);
    check_shape(function, arguments[i], arguments[0].rows, arguments[0].cols);
  }
  return detail::lay_out_apply<detail::OutputsFirst<Outputs>>(
      function, arguments, std::make_integer_sequence<int, Count>{});
}

template <int Count, int Outputs>
detail::ApplyLayout lay_out_elementwise(const OpCallOf<Count, Outputs>& call) {
  return lay_out_map<Count, Outputs>(call.function, call.arguments);
}

/// Checks an aggregate's shapes. The engines cannot broadcast a column, so one is copied out to the
/// full shape for as long as this lives.
class ReduceOperands {
 public:
  ReduceOperands(const OpCall& call, detail::Axis axis, bool counts_in_int);

 private:
  detail::ReduceLayout lay_out(const OpCall& call, detail::Axis axis, bool counts_in_int);

  std::optional<detail::Temporary> widened_;

 public:
  const detail::ReduceLayout layout;
};

/// The two ops that an OpenCL device has.
void copy_by_text(const OpCall& call);
void fill_by_text(const OpCall& call, double value);

/// Calls run(engine) with the engine of the call's device.
template <class Run>
void on_engine([[maybe_unused]] const OpCall& call, Run run) {
#ifdef __CUDACC__
  if (call.place == Place::gpu) return run(gpu::Engine{});
#endif
  run(cpu::Engine{});
}

/// Runs `op` on operands that are stored as T..., of which the first Outputs are written.
template <int Outputs, class... T, class Op>
void run_map(const OpCall& call, Op op, const detail::ApplyLayout& layout) {
  using Roles = detail::Roles<Op, T...>;
  static_assert(Roles::outputs == (1U << Outputs) - 1 &&
                    (Roles::outputs | Roles::inputs) == (1U << sizeof...(T)) - 1,
                "a table op takes its outputs by T&, and then its inputs by value");
  if (layout.empty()) return;
  on_engine(call, [&](auto engine) { engine.template apply<Op, T...>(op, layout); });
}

/// The first view is stored as First, and the others as Rest.
template <class First, class Rest, int Count, int Outputs, class Op, int... Other>
void run_apply(const OpCallOf<Count, Outputs>& call, Op& op, const detail::ApplyLayout& layout,
               std::integer_sequence<int, Other...> /*others*/) {
  run_map<Outputs, First, std::conditional_t<(Other >= 0), Rest, void>...>(call, op, layout);
}

template <int Count>
using Others = std::make_integer_sequence<int, Count - 1>;

template <int Count, int Outputs, class Op>
void elementwise(const OpCallOf<Count, Outputs>& call, Op op) {
  const hl_dtype dtype = call.shared_dtype(0, false);
  const detail::ApplyLayout layout = lay_out_elementwise(call);
  detail::with_floating_type(dtype, [&](auto element) {
    run_apply<decltype(element), decltype(element)>(call, op, layout, Others<Count>{});
  });
}

/// For an op that has a cheaper equal at some of its scalars.
template <int Count, class Op, class Cheaper>
void elementwise(const OpCallOf<Count>& call, Op op, bool use_cheaper, Cheaper cheaper) {
  use_cheaper ? elementwise(call, cheaper) : elementwise(call, op);
}

template <int Count, class Op>
void any_type(const OpCallOf<Count>& call, Op op) {
  if constexpr (std::is_same_v<Op, unary::fill>) {
    if (call.place == Place::opencl) return fill_by_text(call, op.value);
  }
  if (call.views[0]->dtype != HL_I32) return elementwise(call, op);
  call.shared_dtype(0, true);
  run_apply<int, int>(call, op, lay_out_elementwise(call), Others<Count>{});
}

template <class Op>
void convert(const OpCallOf<2>& call, Op op) {
  if (call.place == Place::opencl) return copy_by_text(call);
  const detail::ApplyLayout layout = lay_out_elementwise(call);
  detail::with_type(call.views[0]->dtype, [&](auto out) {
    detail::with_type(call.views[1]->dtype, [&](auto in) {
      run_apply<decltype(out), decltype(in)>(call, op, layout, Others<2>{});
    });
  });
}

template <detail::Axis kAxis, int Count, class Agg, class Map, class Saver = saver::assign>
void reduce(const OpCallOf<Count>& call, Agg agg, Map map, Saver saver = {}) {
  constexpr bool kIndex = detail::kGivesIndex<Agg>;
  const hl_dtype dtype = call.shared_dtype(1, false);
  call.check_output_dtype(kIndex ? HL_I32 : dtype, kIndex ? HL_I32 : detail::compute_dtype(dtype));
  const ReduceOperands operands(call, kAxis, kIndex);
  detail::with_floating_type(dtype, [&](auto element) {
    using T = decltype(element);
    using Reduction = detail::Reduction<Agg, Map, Saver, std::conditional_t<kIndex, int, T>, T,
                                        Count - 1, is_16_bit_v<T> && !kIndex>;
    static_assert(Reduction::kCountsInInt == kIndex);
    Reduction reduction{{agg}, map, saver};
    on_engine(call, [&](auto engine) {
      detail::run_reduction<decltype(engine), kAxis>(reduction, operands.layout);
    });
  });
}

template <class Call, class... Part>
void by_row(const Call& call, Part... parts) {
  reduce<detail::Axis::row>(call, parts...);
}

template <class Call, class... Part>
void by_column(const Call& call, Part... parts) {
  reduce<detail::Axis::column>(call, parts...);
}

template <class Call, class... Part>
void whole(const Call& call, Part... parts) {
  reduce<detail::Axis::whole>(call, parts...);
}

}  // namespace hl::api
