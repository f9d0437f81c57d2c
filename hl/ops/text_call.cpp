#include "hl/ops/text_call.h"

#include <algorithm>
#include <cstring>

#include "hl/ops/aggregation.h"
#include "hl/ops/elementwise.h"

namespace hl::detail {
namespace {

// Scalars lose least in it.
hl_dtype widest_declared(const std::vector<Declaration>& parameters) {
  for (const hl_dtype type : {HL_F64, HL_F32}) {
    if (std::ranges::contains(parameters, type, &Declaration::type)) return type;
  }
  return HL_I32;
}

// `dtypes` has one for each of the parameters. T is the compute type of the first that is a T.
hl_dtype resolve_t(const char* function, const std::vector<Declaration>& parameters,
                   const hl_dtype* dtypes) {
  const auto first =
      std::ranges::find_if(parameters, [](const Declaration& one) { return !one.type; });
  const auto first_t = first - parameters.begin();
  const hl_dtype t =
      first != parameters.end() ? compute_dtype(dtypes[first_t]) : widest_declared(parameters);
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Declaration& declared = parameters[i];
    if (compute_dtype(dtypes[i]) == declared.type.value_or(t)) continue;
    fail(function, text(declared.name, " is ", name_of(dtypes[i]), ", but ",
                        declared.type ? text("is declared as ", name_of(*declared.type))
                                      : text(first->name, " is ", name_of(dtypes[first_t]),
                                             ", and both are declared as T")));
  }
  return t;
}

void check_scalar_count(const char* function, const FunctorText& functor, int p_count) {
  if (p_count < 0 || p_count > kMaxScalars) {
    fail(function, text("p_count is ", p_count, ", outside 0 to ", kMaxScalars));
  }
  if (p_count < functor.least_scalars) {
    fail(function, text("p_count is ", p_count, ", but the functor reads p[",
                        functor.least_scalars - 1, "]"));
  }
}

}  // namespace

TextCall::TextCall(const char* name, const std::shared_ptr<const FunctorText>& functor,
                   const hl_dtype* operand_dtypes, const double* p, int p_count)
    : function(name),
      text(functor),
      count(static_cast<int>(text->parameters.size()) + (text->is_aggregate() ? 1 : 0)),
      scalar_count(p_count) {
  check_scalar_count(function, *text, p_count);
  std::copy_n(operand_dtypes, count, dtypes);
  compute = resolve_t(function, text->parameters, dtypes + (text->is_aggregate() ? 1 : 0));
  if (state_bytes() > kMaxStateBytes) {
    fail(function, detail::text("the state has ", state_bytes(), " bytes where T is ",
                                name_of(compute), "; the limit is ", kMaxStateBytes));
  }
  with_type(compute, [&](auto element) {
    for (int i = 0; i < scalar_slots(); ++i) {
      const auto value = convert<compute_t<decltype(element)>>(i < p_count ? p[i] : 0);
      std::memcpy(scalars + i * sizeof(value), &value, sizeof(value));
    }
  });
}

int TextCall::state_bytes() const {
  int64_t bytes = 0;
  int alignment = 1;
  for (const Declaration& field : text->state) {
    const int size = size_of(type_of(field));
    bytes = round_up(bytes, size) + size;
    alignment = std::max(alignment, size);
  }
  return static_cast<int>(round_up(bytes, alignment));
}

uint64_t TextCall::signature() const {
  uint64_t digits = scalar_count;
  for (int i = 0; i < count; ++i) digits = digits * kDtypeCount + dtypes[i];
  return digits;
}

}  // namespace hl::detail
