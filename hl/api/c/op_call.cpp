#include "hl/api/c/op_call.h"

#include <cmath>

#include "hl/ops/activation_choice.h"
#include "hl/runtime/context.h"

namespace hl::api {

using detail::Extent;
using detail::name_of;
using detail::text;

namespace {

void check_floating(const char* function, const char* name, hl_dtype dtype) {
  if (dtype != HL_I32) return;
  detail::fail(function, text(name, " is int32, but this op needs a floating type"),
               HL_ERROR_UNSUPPORTED);
}

void check_runs_on_opencl(const char* function, const hl_context& context) {
  const std::string_view name = function;
  if (name == "hl_copy" || name == "hl_fill" || name.starts_with("hl_functor_")) return;
  detail::fail(function,
               text("this op is unsupported on ", context.device.name(),
                    ", which runs hl_copy, hl_fill, transfers and functors from text"),
               HL_ERROR_UNSUPPORTED);
}

}  // namespace

OpCall::OpCall(const char* name, hl_context* ctx, const detail::ArgumentNames* names,
               const hl_view* const* operands, int operand_count, int output_count)
    : function(name),
      context(HL_REQUIRE(ctx)),
      place(context.place()),
      views(operands),
      count(operand_count),
      outputs(output_count),
      scope(function, context) {
  if (place == Place::opencl) check_runs_on_opencl(function, context);
  for (int i = 0; i < count; ++i) {
    const detail::Argument& matrix = arguments[i] = argument_of(function, *views[i], names[i]);
    if (place == Place::gpu && matrix.data != nullptr && !matrix.empty()) {
      context.check_reachable(function, matrix);
    }
  }
}

hl_dtype OpCall::shared_dtype(int first, bool integers) const {
  const hl_dtype dtype = views[first]->dtype;
  const char* name = arguments[first].names->data;
  for (int i = first + 1; i < count; ++i) {
    detail::check_same_dtype(function, arguments[i].names->data, views[i]->dtype, name, dtype);
  }
  if (!integers) check_floating(function, name, dtype);
  return dtype;
}

hl_dtype OpCall::floating_dtype(std::initializer_list<int> positions) const {
  const hl_dtype dtype = views[*positions.begin()]->dtype;
  const char* name = arguments[*positions.begin()].names->data;
  for (const int i : positions) {
    detail::check_same_dtype(function, arguments[i].names->data, views[i]->dtype, name, dtype);
  }
  check_floating(function, name, dtype);
  return dtype;
}

void OpCall::check_output_dtype(hl_dtype one, hl_dtype other, int output) const {
  const hl_dtype dtype = views[output]->dtype;
  if (dtype == one || dtype == other) return;
  detail::fail(function,
               text(arguments[output].names->data, " is ", name_of(dtype), ", but must be ",
                    name_of(one), one != other ? text(" or ", name_of(other)) : ""));
}

void OpCall::check_wide_dtype(hl_dtype dtype, int position) const {
  if (detail::compute_dtype(dtype) == dtype) return;
  detail::fail(function,
               text(arguments[position].names->data, " is ", name_of(dtype),
                    ", but this op needs float32 or float64"),
               HL_ERROR_UNSUPPORTED);
}

void OpCall::check_views(std::initializer_list<Extent> extents, int matrix) const {
  for (int i = 0; i < count; ++i) check_matrix(function, arguments[i], true);
  const Extent* extent = extents.begin();
  for (int i = 0; i < count; ++i) {
    const bool full = extent[i] == Extent::matrix;
    check_shape(function, arguments[i],
                full || extent[i] == Extent::per_row ? arguments[matrix].rows : 1,
                full || extent[i] == Extent::per_column ? arguments[matrix].cols : 1);
  }
  check_outputs_apart([&](int output, int other) {
    return other >= outputs && extent[output] == Extent::matrix && extent[other] == Extent::matrix;
  });
}

void OpCall::check_activation(const hl_activation& f) const {
  // C lets an enum hold any int; C++ does not.
  const auto kind = detail::bit_cast<int>(f.kind);
  if (kind < 0 || kind >= detail::kActivationCount) {
    detail::fail(function, text("f.kind is ", kind, ", which names no activation"));
  }
}

double OpCall::check_amount(const char* name, double value) const {
  check_scalar(name, value, std::isfinite(value) && value >= 0, "finite, and 0 or more");
  return value;
}

double OpCall::check_fraction(const char* name, double value) const {
  if (!(value >= 0 && value <= 1)) {
    detail::fail(function, text(name, " is ", value, ", outside 0 to 1"));
  }
  return value;
}

double OpCall::bytes() const {
  double total = further_bytes;
  for (int i = 0; i < count; ++i) total += arguments[i].bytes();
  return total;
}

void OpCall::keep(std::function<void()> again) {
  for (int i = 0; i < count; ++i) further_data.push_back(views[i]->data);
  scope.keep(std::move(again), further_data);
}

}  // namespace hl::api
