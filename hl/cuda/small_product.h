// The linear layer's float32 products, where they are so small that a call of cuBLAS and a second
// pass for the activation would take longer than the arithmetic.
#pragma once

#include "hl/core/c_types.h"
#include "hl/core/product_layout.h"

namespace hl::gpu {

/// y = f(c + bias), for a product c. y may be c.
struct Activated {
  hl_view y;
  hl_view bias;
  hl_activation f;
};

/// Queues c = a * b and returns true, if this is the faster way. The form is that of one of the
/// layer's products: alpha is 1, beta is 0, and at most one factor is transposed. `then` is given
/// if b is, as in the forward pass, and is null otherwise.
bool run_if_small(const detail::ProductLayout& product, const Activated* then);

}  // namespace hl::gpu
