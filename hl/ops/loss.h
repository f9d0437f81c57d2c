// The element-wise losses and their gradients.
#pragma once

#include "hl/ops/elementwise.h"

namespace hl::detail {

/// Each term is small where the loss is, so nothing cancels.
struct BinaryCrossEntropy {
  template <class T>
  HL_HOST_DEVICE void operator()(T& loss, T logit, T target) const {
    const T miss = logit > 0 ? 1 - target : target;
    // An infinite logit on the target's side costs nothing.
    const T size = miss == 0 ? T{0} : hl::abs(logit);
    loss = miss * size + Math<T>::log1p_unit(Math<T>::decay(logit));
  }
};

struct BinaryCrossEntropyBackward {
  template <class T>
  HL_HOST_DEVICE void operator()(T& dlogit, T dloss, T logit, T target) const {
    // sigmoid(-|logit|) keeps the digits that a sigmoid near 1 would lose.
    const T e = Math<T>::decay(logit);
    const T tail = Math<T>::quick_divide(e, 1 + e);
    dlogit = dloss * (logit > 0 ? (1 - target) - tail : tail - target);
  }
};

struct SquaredErrorBackward {
  double share = 1;  // Of each element in the loss.

  template <class T>
  HL_HOST_DEVICE void operator()(T& dx, T dloss, T x, T target) const {
    dx = dloss * scalar<T>(2 * share) * (x - target);
  }
};

}  // namespace hl::detail
