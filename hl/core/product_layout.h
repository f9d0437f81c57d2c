// A checked batch of matrix products, in terms that know no device.
#pragma once

#include "hl/core/dtype.h"

namespace hl::detail {

/// c = alpha * a * b + beta * c, with a and b transposed if their flags are 1.
struct ProductForm {
  int trans_a;
  int trans_b;
  double alpha;
  double beta;
};

/// Strides are in elements.
struct Batch {
  int64_t count;
  int64_t stride_c;
  int64_t stride_a;
  int64_t stride_b;
};

/// Sizes and leading dimensions fit an int, and each ld is at least its cols, as BLAS requires.
struct ProductLayout : ProductForm, Batch {
  const char* function;
  hl_view c;
  hl_view a;
  hl_view b;

  int m() const { return static_cast<int>(c.rows); }
  int n() const { return static_cast<int>(c.cols); }
  int k() const { return static_cast<int>(trans_a != 0 ? a.rows : a.cols); }

  /// The multiplications of one product.
  double work() const { return static_cast<double>(m()) * n() * k(); }

  /// Product number `index` alone.
  ProductLayout one(int64_t index) const;
};

/// check_matrix(), and that the sizes and the leading dimension fit an int.
void check_for_blas(const char* function, const Argument& matrix);

/// Refuses a flag that is neither 0 nor 1.
void check_form(const char* function, const ProductForm& form);

/// The views are c, a and b, whose types the caller has checked. Throws hl::Error if the call is
/// refused.
ProductLayout lay_out_product(const char* function, const hl_view* const* views,
                              const Argument* arguments, const ProductForm& form,
                              const Batch& batch);

/// A product whose output is one row or one column: y = alpha * matrix * x + beta * y.
struct VectorProduct {
  explicit VectorProduct(const ProductLayout& product);

  hl_view matrix;
  bool transposed;
  const void* x;
  int x_step;
  void* y;
  int y_step;
};

}  // namespace hl::detail
