// What both kernels that reduce each row and then map it do with the user's functors.
#pragma once

#include "hl/cuda/overlap.cuh"
#include "hl/cuda/row_map_exchange.cuh"
#include "hl/ops/row_program.h"

namespace hl::gpu {

template <class Program>
inline constexpr bool kHasSums = Program::template kHas<detail::RowUse::column_sums>;

template <class Step>
__device__ HL_INLINE void require_device_step(Step& step) {
  require_device_aggregate(step);
  typename Step::Value value{};
  typename Step::Result result{};
  if (only_for_the_compiler()) step.agg.map(value, result);
}

template <class Program, int... Output, int... Loaded, int... Other>
__device__ HL_INLINE void require_device_program(Program& program,
                                                 stl::integer_sequence<int, Output...> /*outputs*/,
                                                 stl::integer_sequence<int, Loaded...> /*loaded*/,
                                                 stl::integer_sequence<int, Other...> /*others*/) {
  using detail::field;
  typename Program::Record record{};
  const typename Program::Record& inputs = record;
  const typename Program::Result result{};
  int position = 0;
  if constexpr (decltype(program.loader)::kWantsPosition) {
    require_device_call(program.loader.load, position, position,
                        field<Program::kOutputs + Loaded>(inputs)...);
  } else {
    require_device_call(program.loader.load, field<Program::kOutputs + Loaded>(inputs)...);
  }
  require_device_call(program.storer, field<Output>(record)..., result,
                      field<Program::kLoadedEnd + Other>(inputs)...);
  auto& steps = program.steps;
  require_device_step(steps.first);
  require_device_step(steps.second);
  if constexpr (Program::Steps::kHasFirst) {
    typename Program::Steps::First::Result pivot{};
    if (only_for_the_compiler())
      steps.second.agg.rebase(steps.second.init(), pivot, pivot, position);
  }
}

}  // namespace hl::gpu
