// What the C functions of the op table share.
#pragma once

#include "hl/api/c/status.h"
#include "hl/core/dtype.h"
#include "hl/ops/table.h"
#include "hl/runtime/scope.h"

namespace hl::api {

/// One call of an op, in its context's scope. The outputs come first.
class OpCall {
 public:
  static constexpr int kMaxViews = 5;

  /// Refuses a null context, a dtype that is none of hl's, and memory that the device cannot reach.
  OpCall(const char* name, hl_context* ctx, const detail::ArgumentNames* names,
         const hl_view* const* operands, int operand_count);

  /// The type that the views from `first` on share, which may be int32 only if `integers`.
  hl_dtype shared_dtype(int first, bool integers) const;

  /// Refuses an output of any type but these.
  void check_output_dtype(hl_dtype one, hl_dtype other, int output = 0) const;

  /// Counts the call in the profile.
  void finish() {
    scope_.finish([this] { return bytes(); });
  }

  const char* const function;
  hl_context& context;
  const Place place;
  const hl_view* const* const views;
  const int count;
  detail::Argument arguments[kMaxViews];
  int64_t repeats[kMaxViews] = {1, 1, 1, 1, 1};  // The matrices behind each view.

 private:
  double bytes() const;

  detail::OpScope scope_;
};

/// The same, for a kind whose kernels depend on the number of views.
template <int Count>
struct OpCallOf : OpCall {
  OpCallOf(const char* name, hl_context* ctx, const detail::ArgumentNames* names,
           const hl_view* const (&operands)[Count])
      : OpCall(name, ctx, names, operands, Count) {}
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
      api::OpCallOf<sizeof(kNames) / sizeof(ArgumentNames)> call(function, ctx, kNames, views);  \
      api::kind(call, __VA_ARGS__);                                                              \
      call.finish();                                                                             \
    });                                                                                          \
  }
