// hl.h: functors from text.

#include "hl/api/c/functor.h"
#include "hl/api/c/functor_kinds.h"
#include "hl/ops/text_source.h"

using hl::api::guarded;
using hl::detail::Axis;
using hl::detail::FunctorText;

hl_functor::hl_functor(FunctorText parsed)
    : text(std::make_shared<FunctorText>(std::move(parsed))) {
  const auto made = std::make_shared<Names>();
  if (text->is_aggregate()) made->of_operands.push_back(HL_NAMES_OF(out));
  for (const hl::detail::Declaration& parameter : text->parameters) {
    const auto spell = [&](const char* member) {
      return made->spellings.emplace_back(parameter.name + member).c_str();
    };
    made->of_operands.push_back({spell(""), spell(".rows"), spell(".cols"), spell(".ld")});
  }
  names = made;
}

namespace hl::api {
namespace {

using detail::TextCall;

TextCall bound_call(const OpCall& call, const std::shared_ptr<const FunctorText>& text,
                    const double* p, int p_count) {
  hl_dtype dtypes[OpCall::kMaxViews];
  for (int i = 0; i < call.count; ++i) dtypes[i] = call.views[i]->dtype;
  return {call.function, text, dtypes, p, p_count};
}

template <class... Job>
void run_text(const OpCall& call, const Job&... job) {
#ifdef HL_WITH_CUDA
  if (call.place == Place::gpu) return gpu::run(call.context, job...);
#endif
  opencl::run(call.context, job...);
}

void run_elementwise(const OpCall& call, const TextCall& bound) {
  const detail::ApplyLayout layout = detail::lay_out_apply(
      call.function, call.arguments, call.count, false,
      [&](int i) { return bound.text->parameters[i].role; },
      [&](auto step) {
        for (int i = 0; i < call.count; ++i) step(i);
      });
  if (!layout.empty()) run_text(call, bound, layout);
}

void run_aggregate(const OpCall& call, const TextCall& bound, Axis axis) {
  call.shared_dtype(1, true);
  const ReduceOperands operands(call, axis, true);
  if (!call.arguments[0].empty()) run_text(call, bound, axis, operands.layout);
}

// There is an axis for an aggregate.
hl_status call_functor(const char* name, std::optional<Axis> axis, hl_context* ctx,
                       const hl_functor* f, const hl_view* operands, int operand_count,
                       const double* p, int p_count) {
  return guarded(name, [&](const char* function) {
    if (HL_REQUIRE(f).text->is_aggregate() != axis.has_value()) {
      detail::fail(function, axis ? "f is element-wise, and no aggregate" : "f is an aggregate");
    }
    check_operand_count(function, *f, operand_count);
    if (p_count > 0) HL_REQUIRE(p);
    const hl_view* views[OpCall::kMaxViews];
    for (int i = 0; i < operand_count; ++i) views[i] = &HL_REQUIRE(operands) + i;
    OpCall call(function, ctx, f->names->of_operands.data(), views, operand_count, 1);
    const TextCall bound = bound_call(call, f->text, p, p_count);
    axis ? run_aggregate(call, bound, *axis) : run_elementwise(call, bound);
    call.finish([&] {
      return [name, axis, ctx, f = *f, operands = std::vector(operands, operands + operand_count),
              p = std::vector(p, p + p_count), operand_count, p_count] {
        detail::check(
            call_functor(name, axis, ctx, &f, operands.data(), operand_count, p.data(), p_count));
      };
    });
  });
}

// Unlike a user's, these texts store their output whatever it held.
std::shared_ptr<const FunctorText> built_in(const OpCall& call, const std::string& parameters,
                                            const char* body) {
  FunctorText parsed = FunctorText::elementwise(call.function, parameters.c_str(), body);
  parsed.parameters[0].role = detail::Role::output;
  parsed.identity += call.function;
  return std::make_shared<FunctorText>(std::move(parsed));
}

}  // namespace

void check_operand_count(const char* function, const hl_functor& f, int operand_count) {
  const auto wanted = static_cast<int>(f.names->of_operands.size());
  if (operand_count == wanted) return;
  detail::fail(function, detail::text("operand_count is ", operand_count,
                                      ", but the functor takes ", wanted));
}

void copy_by_text(const OpCall& call) {
  const hl_dtype to = call.views[0]->dtype;
  const auto text = built_in(call, detail::text(detail::c_type_of(to), "& out, T x"),
                             to == HL_I32 ? "out = convert_int_sat(x);" : "out = x;");
  run_elementwise(call, bound_call(call, text, nullptr, 0));
}

void fill_by_text(const OpCall& call, double value) {
  const auto text = built_in(call, "T& out", "out = p[0];");
  run_elementwise(call, bound_call(call, text, &value, 1));
}

}  // namespace hl::api

hl_status hl_functor_create(hl_functor** out, const char* parameters, const char* body) {
  return guarded(__func__, [&](const char* function) {
    HL_REQUIRE(out) = nullptr;
    *out = new hl_functor(FunctorText::elementwise(function, parameters, body));
  });
}

hl_status hl_functor_create_aggregate(hl_functor** out, const char* inputs, const char* state,
                                      const char* init, const char* map, const char* merge,
                                      const char* finish) {
  return guarded(__func__, [&](const char* function) {
    HL_REQUIRE(out) = nullptr;
    *out =
        new hl_functor(FunctorText::aggregate(function, inputs, state, init, map, merge, finish));
  });
}

void hl_functor_destroy(hl_functor* f) { delete f; }

hl_status hl_functor_apply(hl_context* ctx, const hl_functor* f, const hl_view* operands,
                           int operand_count, const double* p, int p_count) {
  return hl::api::call_functor(__func__, std::nullopt, ctx, f, operands, operand_count, p, p_count);
}

hl_status hl_functor_reduce_rows(hl_context* ctx, const hl_functor* f, const hl_view* operands,
                                 int operand_count, const double* p, int p_count) {
  return hl::api::call_functor(__func__, Axis::row, ctx, f, operands, operand_count, p, p_count);
}

hl_status hl_functor_reduce_cols(hl_context* ctx, const hl_functor* f, const hl_view* operands,
                                 int operand_count, const double* p, int p_count) {
  return hl::api::call_functor(__func__, Axis::column, ctx, f, operands, operand_count, p, p_count);
}
