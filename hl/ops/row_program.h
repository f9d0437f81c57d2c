// Joins a load functor, a row op and a store functor with the kinds of their operands.
#pragma once

#include "hl/core/row_use.h"
#include "hl/ops/row_steps.h"

namespace hl {

/// A load functor that takes the element's row and column, as ints, before its inputs.
template <class Load>
struct with_position {
  Load load;
};
template <class Load>
with_position(Load) -> with_position<Load>;

namespace detail {

/// An operand that is stored as T. If that has 16 bits, and the use is not per element, the
/// layout's element size may say that it is float instead.
template <RowUse Use, class T>
struct RowOperand {
  static constexpr RowUse kUse = Use;
  using Stored = T;
};

template <int Index, class T>
struct Field {
  T value;
};

template <class Indices, class... T>
struct FieldsOf;
template <int... I, class... T>
struct FieldsOf<stl::integer_sequence<int, I...>, T...> : Field<I, T>... {};

/// A tuple that device code can use, and that is copied as plain bytes.
template <class... T>
using Fields = FieldsOf<stl::make_integer_sequence<int, sizeof...(T)>, T...>;

template <int Index, class T>
HL_HOST_DEVICE HL_INLINE T& field(Field<Index, T>& fields) {
  return fields.value;
}

template <int Index, class T>
HL_HOST_DEVICE HL_INLINE const T& field(const Field<Index, T>& fields) {
  return fields.value;
}

template <int Index, class... T>
using type_at_t = stl::remove_reference_t<decltype(field<Index>(stl::declval<Fields<T...>&>()))>;

template <int Count>
using Indices = stl::make_integer_sequence<int, Count>;

template <class Load>
struct Loader {
  static constexpr bool kWantsPosition = false;
  template <class... Input>
  using result_t = call_t<Load, const Input...>;

  Load load;
};

template <class Load>
struct Loader<with_position<Load>> : with_position<Load> {
  static constexpr bool kWantsPosition = true;
  template <class... Input>
  using result_t = call_t<Load, const int, const int, const Input...>;
};

/// The operands of a call. The outputs come first.
template <class... Operand>
struct RowOperands {
  static constexpr int kCount = sizeof...(Operand);
  static constexpr int kOutputs = (0 + ... + (is_written(Operand::kUse) ? 1 : 0));

  template <int I>
  static constexpr RowUse kUse = type_at_t<I, Operand...>::kUse;
  template <int I>
  using Stored = typename type_at_t<I, Operand...>::Stored;

  template <RowUse Use>
  static constexpr bool kHas = ((Operand::kUse == Use) || ...);

  /// If not, only column 0 is mapped.
  static constexpr bool kMapsEveryElement =
      ((is_written(Operand::kUse) && Operand::kUse != RowUse::row_output) || ...);

  /// One element's value in each operand.
  using Record = Fields<compute_t<typename Operand::Stored>...>;

  HL_HOST_DEVICE static constexpr int first_per_element() {
    int index = 0;
    static_cast<void>(((is_per_element(Operand::kUse) || (++index, false)) || ...));
    return index;
  }
};

template <class Load, class Operands, class Taken>
struct LoadCall;
template <class Load, class Operands, int... I>
struct LoadCall<Load, Operands, stl::integer_sequence<int, I...>> {
  template <class L>
  using result_t = typename Loader<L>::template result_t<
      compute_t<typename Operands::template Stored<Operands::kOutputs + I>>...>;
  static constexpr bool kValid = kCompiles<result_t, Load>;
};

/// The most inputs that Load can be called with; 0 if there is no such number.
template <class Load, class Operands, int Count = Operands::kCount - Operands::kOutputs>
HL_HOST_DEVICE constexpr int count_loaded() {
  if constexpr (Count == 0 || LoadCall<Load, Operands, Indices<Count>>::kValid) {
    return Count;
  } else {
    return count_loaded<Load, Operands, Count - 1>();
  }
}

template <class Load, class Operands>
using loaded_t = stl::decay_t<typename LoadCall<
    Load, Operands, Indices<count_loaded<Load, Operands>()>>::template result_t<Load>>;

/// The load functor takes as many of the inputs as it can, and the store functor the rest.
template <class Load, class First, class Second, class Store, class Operands>
struct RowProgram : Operands {
  using Element = typename Operands::template Stored<Operands::first_per_element()>;
  using Record = typename Operands::Record;
  using Loaded = loaded_t<Load, Operands>;
  using Steps = RowSteps<First, Second, Loaded>;
  using Result = typename Steps::Second::Mapped;

  static constexpr int kLoadedEnd = Operands::kOutputs + count_loaded<Load, Operands>();
  using Outputs = Indices<Operands::kOutputs>;
  using LoadedInputs = Indices<kLoadedEnd - Operands::kOutputs>;
  using OtherInputs = Indices<Operands::kCount - kLoadedEnd>;

  Loader<Load> loader;
  Steps steps;
  Store storer;

  /// What the first step adds.
  HL_HOST_DEVICE HL_INLINE Loaded value_after(Record record, int row, int col) {
    return load(record, row, col, LoadedInputs{});
  }

  /// What the second step adds.
  HL_HOST_DEVICE HL_INLINE auto value_after(Record record, int row, int col,
                                            typename Steps::First::Result first) {
    return steps.first.map(value_after(record, row, col), first);
  }

  /// Sets the record's outputs, which the store functor finds 0.
  HL_HOST_DEVICE HL_INLINE void store(Record& record, typename Steps::Second::Value value,
                                      typename Steps::Second::Result second) {
    store(record, steps.second.map(value, second), Outputs{}, OtherInputs{});
  }

  HL_HOST_DEVICE HL_INLINE void map(Record& record, int row, int col,
                                    typename Steps::First::Result first,
                                    typename Steps::Second::Result second) {
    store(record, value_after(record, row, col, first), second);
  }

 private:
  // Inputs are const, so a functor that would write to one does not compile.
  HL_CALLS_USER_CODE
  template <int... I>
  HL_HOST_DEVICE HL_INLINE_CALLER Loaded load(const Record& record, [[maybe_unused]] int row,
                                              [[maybe_unused]] int col,
                                              stl::integer_sequence<int, I...> /*inputs*/) {
    if constexpr (Loader<Load>::kWantsPosition) {
      return loader.load(row, col, field<Operands::kOutputs + I>(record)...);
    } else {
      return loader.load(field<Operands::kOutputs + I>(record)...);
    }
  }

  HL_CALLS_USER_CODE
  template <int... Output, int... I>
  HL_HOST_DEVICE HL_INLINE_CALLER void store(Record& record, const Result& result,
                                             stl::integer_sequence<int, Output...> /*outputs*/,
                                             stl::integer_sequence<int, I...> /*inputs*/) {
    ((field<Output>(record) = 0), ...);
    [[maybe_unused]] const Record& inputs = record;
    storer(field<Output>(record)..., result, field<kLoadedEnd + I>(inputs)...);
  }
};

HL_CALLS_USER_CODE
template <class Operands, class Load, class First, class Second, class Store>
HL_HOST_DEVICE RowProgram<Load, First, Second, Store, Operands> row_program(const Load& load,
                                                                            const First& first,
                                                                            const Second& second,
                                                                            const Store& store) {
  return {{}, {load}, {{{first}}, {{second}}}, store};
}

}  // namespace detail
}  // namespace hl
