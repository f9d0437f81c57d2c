// How the classes are passed to ops.
#pragma once

#include "hl/api/classes/matrix.h"
#include "hl/core/dtype.h"
#include "hl/ops/table.h"

namespace hl {
namespace detail {

/// A matrix or vector for the length of one call. The dtype is set only for hl's number types.
struct Operand {
  template <class T>
  Operand(const MatrixView<T>& matrix, bool vector = false)
      : view{const_cast<std::remove_const_t<T>*>(matrix.data()), matrix.rows(), matrix.cols(),
             matrix.ld(), HL_F32},
        context(matrix.device().context()),
        is_vector(vector) {
    if constexpr (is_element_v<std::remove_const_t<T>>) view.dtype = dtype_of<T>;
  }

  template <class T>
  Operand(const Array<T>& array) : Operand(array, true) {}

  hl_view view;
  hl_context* context;
  bool is_vector;
};

/// Prepares a call's operands, of which the first is the output and gives the context. Operands of
/// other contexts on the same GPU are put in order with it, before the call and after.
class HL_API Operands {
 public:
  template <int Count>
  Operands(const char* function, OpKind kind, const ArgumentNames* names,
           Operand* const (&operands)[Count])
      : Operands(function, kind, names, operands, Count) {}

  Operands(const char* function, OpKind kind, const ArgumentNames* names, Operand* const* operands,
           int count)
      : function_(function), operands_(operands), count_(count) {
    bool plain = true;
    for (int i = 0; i < count; ++i) {
      plain = plain && operands[i]->context == context() && !operands[i]->is_vector;
    }
    if (!plain) reconcile(kind, names);
  }

  hl_context* context() const { return operands_[0]->context; }

  void finish() const {
    if (mixed_) hold_back_others();
  }

 private:
  void reconcile(OpKind kind, const ArgumentNames* names);
  void orient_vectors(OpKind kind);
  void hold_back_others() const;

  const char* function_;
  Operand* const* operands_;
  int count_;
  bool mixed_ = false;
};

}  // namespace detail

/// An op's input: any view, Matrix or Vector.
struct In : detail::Operand {
  template <class T, class = std::enable_if_t<is_element_v<std::remove_const_t<T>>>>
  In(const MatrixView<T>& matrix) : Operand(matrix) {}
  template <class T, class = std::enable_if_t<is_element_v<T>>>
  In(const Array<T>& vector) : Operand(vector) {}
};

/// An op's output: the same, if it is not const.
struct Out : In {
  template <class M, class T = std::remove_pointer_t<decltype(std::declval<M&>().data())>,
            class = std::enable_if_t<is_element_v<T> && std::is_convertible_v<M&, In>>>
  Out(M&& matrix) : In(matrix) {}  // NOLINT(bugprone-forwarding-reference-overload)
};

}  // namespace hl
