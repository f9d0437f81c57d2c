// The hl_cpu_ and hl_gpu_ templates as members of two types, for code that runs on each in turn.
#pragma once

#include "hl_matrix_apply.cuh"

#define HL_DEFINE_TEMPLATES(Name, prefix, where)                                       \
  struct Name {                                                                        \
    static constexpr Place place = where;                                              \
    template <class... A>                                                              \
    static void unary(A... a) {                                                        \
      prefix##apply_unary_op(a...);                                                    \
    }                                                                                  \
    template <bool Row = false, bool Col = false, class Op, class T, class... A>       \
    static void binary(Op op, T* first, A... a) {                                      \
      prefix##apply_binary_op<std::remove_const_t<T>, Op, Row, Col>(op, first, a...);  \
    }                                                                                  \
    template <bool Row = false, bool Col = false, class Op, class T, class... A>       \
    static void ternary(Op op, T* first, A... a) {                                     \
      prefix##apply_ternary_op<std::remove_const_t<T>, Op, Row, Col>(op, first, a...); \
    }                                                                                  \
    template <class... A>                                                              \
    static void quaternary(A... a) {                                                   \
      prefix##apply_quaternary_op(a...);                                               \
    }                                                                                  \
    template <class... Saver, class... A>                                              \
    static void rows(A... a) {                                                         \
      prefix##matrix_row_op<Saver...>(a...);                                           \
    }                                                                                  \
    template <class... A>                                                              \
    static void columns(A... a) {                                                      \
      prefix##matrix_column_op(a...);                                                  \
    }                                                                                  \
  }

namespace hl::harness {

HL_DEFINE_TEMPLATES(OnCpu, hl_cpu_, Place::cpu);
HL_DEFINE_TEMPLATES(OnGpu, hl_gpu_, Place::gpu);

}  // namespace hl::harness

#undef HL_DEFINE_TEMPLATES
