// The kinds of op that reduce each row and then map it.
#pragma once

#include "hl/api/c/functor_kinds.h"
#include "hl_row_map.h"

namespace hl::api {

using detail::RowUse;

/// The call's view at a position, and what the engine takes it as.
template <int Position, RowUse Use>
struct ViewAs {
  static constexpr int kPosition = Position;
  template <class T>
  using Operand = detail::RowOperand<Use, std::conditional_t<Use == RowUse::labels, int, T>>;
};

/// The labels again, for the store functor.
template <int Position>
struct IntsAt : ViewAs<Position, RowUse::row_input> {
  template <class T>
  using Operand = detail::RowOperand<RowUse::row_input, int>;
};

template <class... As, class... Functor>
void map_rows_of(const OpCall& call, hl_dtype dtype, int ignored_label, Functor... functors) {
  const detail::Argument arguments[] = {call.arguments[As::kPosition]...};
  detail::with_floating_type(dtype, [&](auto element) {
    on_engine(call, [&](auto engine) {
      detail::run_row_map<typename As::template Operand<decltype(element)>...>(
          engine, call.function, arguments, ignored_label, functors...);
    });
  });
}

template <int Outputs, int... I, class... Functor>
void map_rows_in_order(const OpCall& call, hl_dtype dtype,
                       std::integer_sequence<int, I...> /*views*/, Functor... functors) {
  map_rows_of<ViewAs<I, (I == 0 ? RowUse::output
                                : (I < Outputs ? RowUse::column_sums : RowUse::input))>...>(
      call, dtype, 0, functors...);
}

template <int Count, int Outputs, class... Functor>
void row_map(const OpCallOf<Count, Outputs>& call, Functor... functors) {
  const hl_dtype dtype = call.shared_dtype(Outputs, false);
  call.check_output_dtype(dtype, dtype);
  for (int i = 1; i < Outputs; ++i) call.check_dtype_or_float(dtype, i);
  map_rows_in_order<Outputs>(call, dtype, std::make_integer_sequence<int, Count>{}, functors...);
}

/// The views are loss, logits and labels; or those for dloss, after dlogits.
template <int Count>
void cross_entropy(const OpCallOf<Count>& call, int ignored_label) {
  constexpr int kLoss = Count - 3;
  using Logits = ViewAs<kLoss + 1, RowUse::input>;
  using Labels = ViewAs<kLoss + 2, RowUse::labels>;
  const hl_dtype dtype = call.floating_dtype({Logits::kPosition});
  call.check_dtype_or_float(dtype, kLoss);
  call.check_output_dtype(HL_I32, HL_I32, Labels::kPosition);
  const with_position<detail::LoadLabelled> load{};
  const detail::StoreUnlessIgnored store{ignored_label};
  if constexpr (kLoss == 0) {
    map_rows_of<ViewAs<kLoss, RowUse::row_output>, Logits, Labels, IntsAt<Labels::kPosition>>(
        call, dtype, ignored_label, load, detail::CrossEntropy{}, store);
  } else {
    call.check_output_dtype(dtype, dtype);
    map_rows_of<ViewAs<0, RowUse::output>, Logits, Labels, IntsAt<Labels::kPosition>,
                ViewAs<kLoss, RowUse::row_input>>(call, dtype, ignored_label, load, row::softmax{},
                                                  store);
  }
}

}  // namespace hl::api
