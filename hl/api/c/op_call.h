// What the C functions of the op table share.
#pragma once

#include <initializer_list>

#include "hl/api/c/status.h"
#include "hl/api/check.h"
#include "hl/core/apply_layout.h"
#include "hl/core/dtype.h"
#include "hl/ops/table.h"
#include "hl/runtime/scope.h"

namespace hl::api {

/// One call of an op, in its context's scope. The outputs come first.
class HL_API OpCall {
 public:
  static constexpr int kMaxViews = detail::kMaxOperands;

  /// Refuses a null context, an op that its device lacks, a dtype that is none of hl's, and memory
  /// that a CUDA device cannot reach.
  OpCall(const char* name, hl_context* ctx, const detail::ArgumentNames* names,
         const hl_view* const* operands, int operand_count, int output_count);

  /// The type that the views from `first` on share, which may be int32 only if `integers`.
  hl_dtype shared_dtype(int first, bool integers) const;

  /// The same, for the views at these positions, which must be floating.
  hl_dtype floating_dtype(std::initializer_list<int> positions) const;

  /// Refuses a view, the first output by default, of any type but these.
  void check_output_dtype(hl_dtype one, hl_dtype other, int output = 0) const;

  /// Refuses a view that has neither `dtype` nor, if that has 16 bits, float32.
  void check_dtype_or_float(hl_dtype dtype, int position) const {
    check_output_dtype(dtype, detail::compute_dtype(dtype), position);
  }

  /// Refuses a floating type of 16 bits, which the view at `position` has.
  void check_wide_dtype(hl_dtype dtype, int position) const;

  /// For an op that broadcasts nothing. Checks each view, its extent beside the view at `matrix`,
  /// and that no output overlaps another view. An output matrix may be the very same as an input.
  /// The extents are matrix, per_row, per_column or one.
  void check_views(std::initializer_list<detail::Extent> extents, int matrix) const;

  /// Refuses an output that overlaps a later view, unless they are the very same matrix and
  /// may_coincide(output, other) allows that for their positions.
  template <class MayCoincide>
  void check_outputs_apart(MayCoincide may_coincide) const {
    for (int output = 0; output < outputs; ++output) {
      for (int other = output + 1; other < count; ++other) {
        if (may_coincide(output, other) && same_elements(arguments[output], arguments[other]))
          continue;
        check_apart(function, arguments[output], arguments[other]);
      }
    }
  }
  void check_outputs_apart() const {
    check_outputs_apart([](int /*output*/, int /*other*/) { return false; });
  }

  void check_activation(const hl_activation& f) const;

  /// Unless `valid`, fails with "name is value; it must be rule".
  template <class Value>
  void check_scalar(const char* name, Value value, bool valid, const char* rule) const {
    if (!valid) detail::fail(function, detail::text(name, " is ", value, "; it must be ", rule));
  }

  /// These return the value: one that is finite and 0 or more, or one from 0 to 1.
  double check_amount(const char* name, double value) const;
  double check_fraction(const char* name, double value) const;

  /// Counts the call in the profile. A recording keeps what make_again() gives, which repeats it.
  template <class MakeAgain>
  void finish(MakeAgain make_again) {
    scope.finish([this] { return bytes(); });
    if (scope.recorded()) keep(make_again());
  }

  /// What repeats a call of a C function. Those of one signature share this code.
  template <class... Parameter>
  __attribute__((noinline, cold)) std::function<void()> again(hl_status (*op)(hl_context*,
                                                                              Parameter...),
                                                              const Parameter&... given) const {
    return [op, ctx = &context, given...] { detail::check(op(ctx, given...)); };
  }

  const char* const function;
  hl_context& context;
  const Place place;
  const hl_view* const* const views;
  const int count;
  const int outputs;
  detail::Argument arguments[kMaxViews];
  double further_bytes = 0;  // For the profile: what the op moves besides each view once.
  std::vector<const void*> further_data;  // For a recording: what it uses besides the views.
  mutable detail::OpScope scope;

 private:
  double bytes() const;
  void keep(std::function<void()> again);
};

/// The same, for a kind whose kernels depend on the number of views, and of outputs among them.
template <int Count, int Outputs = 1>
struct OpCallOf : OpCall {
  static_assert(Count <= kMaxViews);

  OpCallOf(const char* name, hl_context* ctx, const detail::ArgumentNames* names,
           const hl_view* const (&operands)[Count])
      : OpCall(name, ctx, names, operands, Count, Outputs) {}
};

}  // namespace hl::api

#define HL_VIEW_PARAMETER(name) , hl_view name
#define HL_ARG_PARAMETER(type, name, fallback) , type name
#define HL_ADDRESS(name) &name,

/// Defines the C function of a row of the table.
#define HL_DEFINE_OP(name, kind, parameters, ...)                                                \
  hl_status hl_##name(hl_context* ctx parameters(HL_VIEW_PARAMETER, HL_VIEW_PARAMETER,           \
                                                 HL_VIEW_PARAMETER, HL_ARG_PARAMETER)) {         \
    using namespace hl;                                                                          \
    using namespace hl::detail;                                                                  \
    static constexpr ArgumentNames kNames[] = {                                                  \
        parameters(HL_NAMES_OF, HL_NEXT_NAMES_OF, HL_NEXT_NAMES_OF, HL_NOTHING)};                \
    const hl_view* const views[] = {parameters(HL_ADDRESS, HL_ADDRESS, HL_ADDRESS, HL_NOTHING)}; \
    return api::guarded(__func__, [&](const char* function) {                                    \
      api::OpCallOf<std::size(kNames), HL_OUTPUTS_OF(parameters)> call(function, ctx, kNames,    \
                                                                       views);                   \
      api::kind(call, __VA_ARGS__);                                                              \
      call.finish([&] {                                                                          \
        return call.again(                                                                       \
            hl_##name parameters(HL_NEXT_NAME, HL_NEXT_NAME, HL_NEXT_NAME, HL_ARG_NAME));        \
      });                                                                                        \
    });                                                                                          \
  }
