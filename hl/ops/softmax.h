// The row ops of the softmax family, and of cross-entropy from logits.
#pragma once

#include "hl/core/math.h"
#include "hl/ops/row_steps.h"

namespace hl {
namespace detail {

/// exp(x), for an x of at most 0 that is a rounded difference: it errs as much again.
template <class T>
HL_HOST_DEVICE HL_INLINE T exp_to_one(T x) {
  return Math<T>::quick_decay(x);
}

/// A logit, and whether its column is the row's label.
template <class T>
struct Labelled {
  T logit;
  T is_label;
};

template <class T>
HL_HOST_DEVICE HL_INLINE T logit_of(T x) {
  return x;
}
template <class T>
HL_HOST_DEVICE HL_INLINE T logit_of(Labelled<T> x) {
  return x.logit;
}

/// A NaN may get past this: it reaches the sum that follows anyway. The result is never -inf, which
/// would turn a piece of a row that is all masked into NaN.
struct LargestLogit {
  template <class T>
  static constexpr T kLeast = stl::numeric_limits<T>::lowest();

  template <class Value>
  HL_HOST_DEVICE auto init() const {
    return kLeast<decltype(logit_of(Value{}))>;
  }

  template <class T, class Value>
  HL_HOST_DEVICE T operator()(T largest, Value value) const {
#ifdef __CUDA_ARCH__
    return ::fmax(logit_of(value), largest);
#else
    return logit_of(value) > largest ? logit_of(value) : largest;
#endif
  }
};

struct SubtractLargest : LargestLogit {
  template <class T>
  HL_HOST_DEVICE T map(T x, T largest) const {
    return x - largest;
  }

  template <class T>
  HL_HOST_DEVICE Labelled<T> map(Labelled<T> x, T largest) const {
    return {x.logit - largest, x.is_label};
  }
};

struct Exponentiate : LargestLogit {
  static constexpr bool costly_map = true;

  template <class T>
  HL_HOST_DEVICE T map(T x, T largest) const {
    return exp_to_one(x - largest);
  }

  template <class T>
  HL_HOST_DEVICE Labelled<T> map(Labelled<T> x, T largest) const {
    return {map(x.logit, largest), x.is_label};
  }
};

struct SumOfPowers {
  template <class Value>
  HL_HOST_DEVICE auto init() const {
    return logit_of(Value{});
  }

  template <class T>
  HL_HOST_DEVICE T merge(T a, T b) const {
    return a + b;
  }

  template <class T>
  HL_HOST_DEVICE T rebase(T sum, T from, T to, int /*count*/) const {
    return sum * exp_to_one(from - to);
  }
};

struct DivideBySum : SumOfPowers {
  template <class T, class Value>
  HL_HOST_DEVICE T operator()(T sum, Value power) const {
    return sum + logit_of(power);
  }

  // The sum is at least 1, or 0 for a row of -inf.
  template <class T>
  HL_HOST_DEVICE T finish(T sum) const {
    return Math<T>::quick_divide(1, sum);
  }

  template <class T>
  HL_HOST_DEVICE T map(T power, T scale) const {
    return power * scale;
  }

  /// Cross-entropy's derivative.
  template <class T>
  HL_HOST_DEVICE T map(Labelled<T> power, T scale) const {
    return power.logit * scale - power.is_label;
  }
};

struct SubtractLogOfSum : SumOfPowers {
  template <class T>
  HL_HOST_DEVICE T operator()(T sum, T x) const {
    return sum + exp_to_one(x);
  }

  template <class T>
  HL_HOST_DEVICE T finish(T sum) const {
    return hl::log(sum);
  }

  template <class T>
  HL_HOST_DEVICE T map(T x, T log_of_sum) const {
    return x - log_of_sum;
  }
};

/// Gives every element the row's loss.
struct LossAtLabel {
  template <class T>
  struct State {
    T sum;
    T picked;  // The label's logit, less the largest; -inf while there is none.
  };

  template <class Value, class T = decltype(Value::logit)>
  HL_HOST_DEVICE State<T> init() const {
    return {0, lowest<T>};
  }

  template <class T>
  HL_HOST_DEVICE State<T> operator()(State<T> state, Labelled<T> x) const {
    return {state.sum + exp_to_one(x.logit), x.is_label != 0 ? x.logit : state.picked};
  }

  template <class T>
  HL_HOST_DEVICE State<T> merge(State<T> a, State<T> b) const {
    return {a.sum + b.sum, LargestLogit{}(a.picked, b.picked)};
  }

  template <class T>
  HL_HOST_DEVICE State<T> rebase(State<T> state, T from, T to, int count) const {
    return {SumOfPowers{}.rebase(state.sum, from, to, count), state.picked + (from - to)};
  }

  template <class T>
  HL_HOST_DEVICE T finish(State<T> state) const {
    return hl::log(state.sum) - state.picked;
  }

  template <class T>
  HL_HOST_DEVICE T map(Labelled<T> /*x*/, T loss) const {
    return loss;
  }
};

template <class T>
struct OutputGradient {
  T dy;
  T y;
};

struct LoadOutputGradient {
  template <class T>
  HL_HOST_DEVICE OutputGradient<T> operator()(T dy, T y) const {
    return {dy, y};
  }
};

template <bool Log>
struct SoftmaxGradient {
  template <class Value>
  HL_HOST_DEVICE auto init() const {
    return Value{}.dy;
  }

  template <class T>
  HL_HOST_DEVICE T operator()(T sum, OutputGradient<T> at) const {
    return sum + (Log ? at.dy : at.dy * at.y);
  }

  template <class T>
  HL_HOST_DEVICE T merge(T a, T b) const {
    return a + b;
  }

  template <class T>
  HL_HOST_DEVICE T map(OutputGradient<T> at, T sum) const {
    if constexpr (Log) return at.dy - hl::exp(at.y) * sum;
    return at.y * (at.dy - sum);
  }
};

struct LoadLabelled {
  template <class T>
  HL_HOST_DEVICE Labelled<T> operator()(int /*row*/, int col, T logit, int label) const {
    return {logit, col == label ? T{1} : T{0}};
  }
};

/// A row with the ignored label gives 0, whatever its logits hold.
struct StoreUnlessIgnored {
  int ignored;

  template <class T>
  HL_HOST_DEVICE void operator()(T& out, T value, int label, T factor = 1) const {
    out = label == ignored ? T{0} : value * factor;
  }
};

using CrossEntropy = row::chain<SubtractLargest, LossAtLabel>;

}  // namespace detail

namespace row {

using softmax = chain<detail::Exponentiate, detail::DivideBySum>;
using log_softmax = chain<detail::SubtractLargest, detail::SubtractLogOfSum>;

}  // namespace row
}  // namespace hl
