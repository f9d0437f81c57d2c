// A functor from text, bound to the types and scalars of one call, and the engines that run it.
#pragma once

#include <memory>

#include "hl/core/apply_layout.h"
#include "hl/core/dtype.h"
#include "hl/core/reduce_layout.h"
#include "hl/ops/functor_text.h"

namespace hl::detail {

inline constexpr int kMaxScalars = 64;

struct TextCall {
  /// The operands of an aggregate are its results, and then its inputs. Throws hl::Error if the
  /// scalars or the types do not fit the text.
  HL_API TextCall(const char* name, const std::shared_ptr<const FunctorText>& functor,
                  const hl_dtype* operand_dtypes, const double* p, int p_count);

  hl_dtype type_of(const Declaration& declared) const { return declared.type.value_or(compute); }

  /// The size of a struct of the state's fields.
  int state_bytes() const;

  /// p has at least one element, as C has no empty arrays.
  int scalar_slots() const { return scalar_count > 0 ? scalar_count : 1; }

  /// Tells apart the calls of one text that need different code.
  uint64_t signature() const;

  const char* function;
  const std::shared_ptr<const FunctorText>& text;
  int count;
  hl_dtype dtypes[kMaxOperands];
  hl_dtype compute = HL_F32;  // What T stands for.
  int scalar_count;
  // As an array of T, and room for a kernel's parameter that starts with one to end in padding.
  alignas(double) char scalars[(kMaxScalars + 2) * sizeof(double)];
};

}  // namespace hl::detail

// The layouts are checked, and have results to compute. `axis` is row or column.

namespace hl::gpu {

void run(hl_context& context, const detail::TextCall& call, const detail::ApplyLayout& layout);
void run(hl_context& context, const detail::TextCall& call, detail::Axis axis,
         const detail::ReduceLayout& layout);

}  // namespace hl::gpu

// These serve a context on the CPU too.
namespace hl::opencl {

void run(hl_context& context, const detail::TextCall& call, const detail::ApplyLayout& layout);
void run(hl_context& context, const detail::TextCall& call, detail::Axis axis,
         const detail::ReduceLayout& layout);

}  // namespace hl::opencl
