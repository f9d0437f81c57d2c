// The ops whose activation is an argument.
#pragma once

#include "hl/api/c/functor_kinds.h"
#include "hl/ops/activation_choice.h"
#include "hl_activation.h"

namespace hl::api {

/// One kernel holds every activation. A kernel for each would repeat the loads and stores 22 times.
template <template <class> class Form>
detail::ChosenActivation<Form> shared_kernel(const OpCall& call, const hl_activation& f) {
  call.check_activation(f);
  return {{}, f};
}

/// The host picks the kernel that the activation's own function has.
template <template <class> class Form>
struct OwnKernel {
  detail::ChosenActivation<Form> choice;
};

template <template <class> class Form>
OwnKernel<Form> own_kernel(const OpCall& call, const hl_activation& f) {
  return {shared_kernel<Form>(call, f)};
}

template <int Count, template <class> class Form>
void elementwise(const OpCallOf<Count>& call, OwnKernel<Form> op) {
  op.choice.choose([&](auto chosen) { elementwise(call, chosen); });
}

template <class Op>
void map_and_sum(const OpCallOf<5, 2>& call, Op op) {
  const hl_dtype dtype = call.shared_dtype(2, false);
  call.check_output_dtype(dtype, dtype);
  call.check_dtype_or_float(dtype, 1);
  const detail::BiasLayout layout = detail::lay_out_bias_backward(call.function, call.arguments);
  detail::with_floating_type(dtype, [&](auto element) {
    on_engine(call, [&](auto engine) {
      detail::run_bias_backward<decltype(engine), decltype(element)>(op, layout);
    });
  });
}

}  // namespace hl::api
