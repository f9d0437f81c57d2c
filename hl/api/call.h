// What the hl_cpu_ and hl_gpu_ templates share: describe the arguments, check them, call an engine.
#pragma once

#include "hl/core/apply_layout.h"
#include "hl/core/reduce_layout.h"
#include "hl/ops/reduction.h"
#include "hl/runtime/recordable.h"

// Lets the compiler fold the checks.
#define HL_FLATTEN __attribute__((flatten))

namespace hl::detail {

// The host cannot see the signature of a lambda that is only __device__.
template <class Functor>
struct NotDeviceLambda {
#ifdef __CUDACC_EXTENDED_LAMBDA__
  static_assert(!__nv_is_extended_device_lambda_closure_type(Functor),
                "hl: mark the lambda HL_HOST_DEVICE, not __device__");
#endif
  static constexpr bool value = true;
};

inline constexpr ArgumentNames kMatrixNames[] = {{"A", "dimM", "dimN", "lda"},
                                                 {"B", "dimM", "dimN", "ldb"},
                                                 {"C", "dimM", "dimN", "ldc"},
                                                 {"D", "dimM", "dimN", "ldd"}};
inline constexpr ArgumentNames kDstNames = {"dst", "dimM", "dimN", "ld"};

/// A pointer parameter and its leading dimension. `Pointer` may be that of a null literal.
template <class Pointer>
struct Strided {
  Pointer data;
  int ld;
};
template <class Pointer>
Strided(Pointer, int) -> Strided<Pointer>;

// The element type of a call: the first of the candidates that tells it, else float.
template <class... Candidate>
struct ElementOf {
  using type = float;
};
template <class First, class... Rest>
struct ElementOf<First, Rest...> : ElementOf<Rest...> {};
template <class... Rest>
struct ElementOf<void*, Rest...> : ElementOf<Rest...> {};
template <class T, class... Rest>
struct ElementOf<T*, Rest...> {
  using type = std::remove_const_t<T>;
};

template <class T, class Pointer>
auto view_of(Pointer data, int rows, int cols, int ld) {
  static_assert(std::is_convertible_v<Pointer, const T*>,
                "hl: the operands must be pointers to one element type");
  using Element = std::conditional_t<std::is_convertible_v<Pointer, T*>, T, const T>;
  return View<Element>{data, rows, cols, ld};
}

template <class Engine, class Op, int... I, class... T>
HL_FLATTEN void apply_views(const char* function, const ArgumentNames* names, Op& op,
                            std::integer_sequence<int, I...> positions, const View<T>&... views) {
  static_assert(NotDeviceLambda<Op>::value);
  static_assert(sizeof...(T) <= kMaxOperands, "hl: a functor takes at most 16 operands");
  static_assert((is_element_v<std::remove_const_t<T>> && ...),
                "hl: elements must be float, double, int, hl::half or hl::bfloat16");
  static_assert(std::is_invocable_v<Op&, compute_t<T>&...>,
                "hl: the functor must take one value for each operand, as float for 16-bit types");
  using OpRoles = Roles<Op, std::remove_const_t<T>...>;
  static_assert(((OpRoles::of(I) != Role::input && !std::is_const_v<T>) || ...),
                "hl: the functor writes nothing: it must take a non-const operand by T&");
  check_recordable(function, Engine::kPlace);
  const Argument arguments[] = {argument_of(views, names[I])...};
  const ApplyLayout layout = lay_out_apply<OpRoles>(function, arguments, positions);
  if (!layout.empty()) Engine::template apply<Op, std::remove_const_t<T>...>(op, layout);
}

/// The flags broadcast the last operand. T is void unless the caller named it.
template <class Engine, class T, bool RowVector, bool ColVector, class Op, class Last,
          class... Pointer>
void apply_matrices(const char* function, Op& op, int rows, int cols, Strided<Last> last,
                    Strided<Pointer>... before) {
  using Element = typename ElementOf<T*, Pointer..., Last>::type;
  apply_views<Engine>(
      function, kMatrixNames, op, std::make_integer_sequence<int, sizeof...(Pointer) + 1>{},
      view_of<Element>(before.data, rows, cols, before.ld)...,
      view_of<Element>(last.data, RowVector ? 1 : rows, ColVector ? 1 : cols, last.ld));
}

template <class Engine, Axis kAxis, class R>
void run_reduction(R& reduction, const ReduceLayout& layout) {
  if constexpr (kAxis == Axis::row) {
    if (layout.rows > 0) Engine::reduce_rows(reduction, layout);
  } else if constexpr (kAxis == Axis::column) {
    if (layout.cols > 0) Engine::reduce_columns(reduction, layout);
  } else if (layout.is_one_row()) {
    Engine::reduce_rows(reduction, layout);
  } else {
    Engine::reduce_whole(reduction, layout);
  }
}

template <class Engine, Axis kAxis, class Agg, class Op, class Saver, class Dst, class T,
          class... More>
HL_FLATTEN void reduce_views(const char* function, const ArgumentNames& dst_names,
                             const ArgumentNames* names, const Agg& agg, const Op& op,
                             const Saver& saver, const View<Dst>& dst, const View<T>& first,
                             const View<More>&... more) {
  static_assert(NotDeviceLambda<Op>::value && NotDeviceLambda<Saver>::value);
  using Element = std::remove_const_t<T>;
  constexpr int kInputs = 1 + sizeof...(More);
  static_assert(is_element_v<Element>,
                "hl: elements must be float, double, int, hl::half or hl::bfloat16");
  static_assert(kInputs <= kMaxReduceInputs && (std::is_same_v<const More, const T> && ...),
                "hl: an aggregate takes one matrix, or two of one element type");
  check_recordable(function, Engine::kPlace);
  Reduction<Agg, Op, Saver, Dst, Element, kInputs> reduction{{agg}, op, saver};
  run_reduction<Engine, kAxis>(
      reduction,
      lay_out_reduce(function, kAxis, reduction.kCountsInInt, argument_of(dst, dst_names),
                     argument_of(first, names[0]), argument_of(more, names[1])...));
}

template <class Engine, Axis kAxis, class Agg, class Op, class Saver, class DstPointer,
          class... Pointer>
void reduce_matrices(const char* function, const Agg& agg, const Op& op, const Saver& saver,
                     int rows, int cols, Strided<DstPointer> dst, Strided<Pointer>... matrices) {
  using Element = typename ElementOf<Pointer..., DstPointer>::type;
  using Dst = typename ElementOf<DstPointer, Element*>::type;
  constexpr bool kRows = kAxis == Axis::row;
  reduce_views<Engine, kAxis>(function, kDstNames, kMatrixNames, agg, op, saver,
                              View<Dst>{dst.data, kRows ? rows : 1, kRows ? 1 : cols, dst.ld},
                              view_of<Element>(matrices.data, rows, cols, matrices.ld)...);
}

}  // namespace hl::detail
