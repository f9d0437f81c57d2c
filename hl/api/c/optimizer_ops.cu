// Optimizer steps, which are one map each, and clipping.

#include "hl/api/c/each_index.h"
#include "hl/api/c/view_list.h"
#include "hl/ops/optimizer.h"

namespace hl::api {
namespace {

using detail::Argument;

constexpr detail::Extent kMatrix = detail::Extent::matrix;

template <class Weight, class State, class T>
void run_step(const OpCallOf<3, 2>& call, const detail::Sgd& op) {
  call.check_views({kMatrix, kMatrix, kMatrix}, 0);
  run_map<2, Weight, State, T>(call, op, lay_out_elementwise(call));
}

template <class Weight, class State, class T>
void run_step(const OpCallOf<4, 3>& call, const detail::AdamStep& op) {
  call.check_views({kMatrix, kMatrix, kMatrix, kMatrix}, 0);
  run_map<3, Weight, State, State, T>(call, op, lay_out_elementwise(call));
}

// The views are the weights, their state, and the gradient. Each type that is wider than the
// gradient's is another set of kernels, so wide weights must have wide state.
template <class Call, class Op>
void step(const Call& call, const Op& op) {
  const int last = call.count - 1;
  const hl_dtype dtype = call.floating_dtype({last});
  for (int i = 0; i < last; ++i) call.check_dtype_or_float(dtype, i);
  const bool wide_weights = call.views[0]->dtype != dtype;
  const bool wide_state = call.floating_dtype({wide_weights ? 0 : 1, 1, last - 1}) != dtype;
  detail::with_floating_type(dtype, [&](auto element) {
    using T = decltype(element);
    if (wide_weights) return run_step<compute_t<T>, compute_t<T>, T>(call, op);
    if (wide_state) return run_step<T, compute_t<T>, T>(call, op);
    run_step<T, T, T>(call, op);
  });
}

void optimizer(const OpCallOf<3, 2>& call, const detail::Sgd& sgd) {
  call.check_amount("rate", sgd.rate);
  call.check_amount("momentum", sgd.momentum);
  call.check_amount("weight_decay", sgd.weight_decay);
  call.check_scalar("nesterov", sgd.nesterov, sgd.nesterov == 0 || sgd.nesterov == 1, "0 or 1");
  step(call, sgd);
}

void optimizer(const OpCallOf<4, 3>& call, detail::Adam adam) {
  call.check_scalar("step", adam.step, adam.step >= 1, "1 or more");
  call.check_amount("rate", adam.rate);
  for (const auto& [name, beta] : {std::pair("beta1", adam.beta1), {"beta2", adam.beta2}}) {
    call.check_scalar(name, beta, beta >= 0 && beta < 1, "0 or more, and less than 1");
  }
  call.check_amount("eps", adam.eps);
  call.check_amount("weight_decay", adam.weight_decay);
  adam.step = call.scope.current_step(call.views[1]->data, adam.step);
  step(call, detail::AdamStep(adam));
}

// The call's one view is the norm.
ViewList check_list(OpCall& call, const hl_view* matrices, int count) {
  const hl_dtype real = call.floating_dtype({0});
  call.check_output_dtype(HL_F32, HL_F64);
  call.check_views({detail::Extent::one}, 0);
  ViewList list(call, "matrices", matrices, count, true);
  for (int i = 0; i < count; ++i) {
    list.check(i, [&](const Argument& matrix) {
      if (detail::compute_dtype(matrices[i].dtype) != real) {
        detail::fail_mixed_dtypes(call.function, matrix.names->data, matrices[i].dtype, "norm",
                                  real);
      }
      if (!matrix.empty())
        lay_out_reduce(call.function, detail::Axis::whole, false, call.arguments[0], matrix);
    });
  }
  return list;
}

template <class Real>
void clip(const OpCall& call, const ViewList& list, double max_norm) {
  const std::vector<hl_view>& matrices = list.views();
  const auto count = static_cast<int>(matrices.size());
  const detail::Temporary memory(call.function, call.context, (matrices.size() + 1) * sizeof(Real));
  auto* norms = reinterpret_cast<Real*>(memory.data());
  Real* factor = norms + count;
  for (int i = 0; i < count; ++i) {
    detail::check(hl_all_l2_norm(&call.context, {norms + i, 1, 1, 1, dtype_of<Real>}, matrices[i]));
  }
  auto* norm = static_cast<Real*>(call.views[0]->data);
  run_for_each_index(call, 1, detail::JoinNorms<Real>{norms, count, max_norm, norm, factor});
  for (int i = 0; i < count; ++i) {
    detail::with_floating_type(matrices[i].dtype, [&](auto element) {
      if constexpr (std::is_same_v<compute_t<decltype(element)>, Real>) {
        const Argument matrix = list.argument(i);
        detail::ApplyLayout layout = lay_out_map<1>(call.function, &matrix);
        layout.only_writes = false;
        run_map<1, decltype(element)>(call, detail::ScaleBy<Real>{factor}, layout);
      }
    });
  }
}

}  // namespace
}  // namespace hl::api

HL_OPTIMIZER_OPS(HL_DEFINE_OP)

hl_status hl_clip_by_global_norm(hl_context* ctx, hl_view norm, const hl_view* matrices, int count,
                                 double max_norm) {
  using namespace hl;
  static constexpr detail::ArgumentNames kNames[] = {HL_NAMES_OF(norm)};
  const hl_view* const views[] = {&norm};
  return api::guarded(__func__, [&](const char* function) {
    api::OpCallOf<1> call(function, ctx, kNames, views);
    call.check_scalar("max_norm", max_norm, max_norm >= 0, "0 or more");
    const api::ViewList list = api::check_list(call, matrices, count);
    norm.dtype == HL_F32 ? api::clip<float>(call, list, max_norm)
                         : api::clip<double>(call, list, max_norm);
    call.finish([&] {
      return [=, kept = list.views()] {
        detail::check(hl_clip_by_global_norm(ctx, norm, kept.data(), count, max_norm));
      };
    });
  });
}
