#include "hl/core/product_layout.h"

#include <algorithm>

namespace hl::detail {
namespace {

// The matrices of one operand.
struct Series {
  Argument first;
  int64_t stride;
  int64_t count;

  Argument at(int64_t index) const {
    Argument moved = first;
    moved.data = static_cast<const char*>(first.data) + index * stride * first.element_size;
    return moved;
  }
  int64_t end() const { return at(count - 1).end(); }

  // Checks `output` against those from `least` on whose spans of memory meet its own.
  void check_apart_from(const char* function, const Argument& output, int64_t least) const {
    const int64_t step = stride * first.element_size;
    if (step > 0) least = std::max(least, (output.begin() - first.end()) / step);
    const int64_t distinct = step > 0 ? count : 1;
    for (int64_t i = least; i < distinct && at(i).begin() < output.end(); ++i) {
      check_apart(function, output, at(i));
    }
  }
};

void check_stride(const char* function, const char* name, int64_t stride, int64_t count) {
  int64_t span = 0;
  if (stride < 0) fail(function, text(name, " is ", stride, ", which is negative"));
  if (__builtin_mul_overflow(stride, count - 1, &span) || span > int64_t{1} << 53) {
    fail(function, text(name, " is ", stride, ", so the batch spans more than 2^53 elements"));
  }
}

void check_overlaps(const char* function, const Argument* arguments, const Batch& batch) {
  const Series c{arguments[0], batch.stride_c, batch.count};
  if (batch.count > 1) {
    if (c.stride == 0) fail(function, "stride_c is 0, so the outputs overlap");
    c.check_apart_from(function, c.first, 1);
  }
  for (const Series& input : {Series{arguments[1], batch.stride_a, batch.count},
                              Series{arguments[2], batch.stride_b, batch.count}}) {
    if (input.first.empty() || input.end() <= c.first.begin() || c.end() <= input.first.begin()) {
      continue;
    }
    // With equal strides, the first and the last output meet the inputs in every way that any does.
    const bool in_step = input.stride * input.first.element_size == c.stride * c.first.element_size;
    for (int64_t i = 0; i < c.count; i += in_step ? std::max<int64_t>(c.count - 1, 1) : 1) {
      input.check_apart_from(function, c.at(i), 0);
    }
  }
}

hl_view for_blas(const char* function, const hl_view& view, const Argument& argument) {
  check_for_blas(function, argument);
  return {view.data, view.rows, view.cols, view.rows > 1 ? view.ld : view.cols, view.dtype};
}

void check_flag(const char* function, const char* name, int flag) {
  if (flag != 0 && flag != 1) fail(function, text(name, " is ", flag, "; it must be 0 or 1"));
}

}  // namespace

void check_for_blas(const char* function, const Argument& matrix) {
  check_matrix(function, matrix, true);
  if (matrix.rows > INT32_MAX || matrix.cols > INT32_MAX) fail_side_too_long(function, matrix);
  if (matrix.rows > 1 && matrix.ld > INT32_MAX) {
    fail(function, text(matrix.names->ld, " is ", matrix.ld, ", past the limit of 2^31 - 1"));
  }
}

void check_form(const char* function, const ProductForm& form) {
  check_flag(function, "trans_a", form.trans_a);
  check_flag(function, "trans_b", form.trans_b);
}

ProductLayout ProductLayout::one(int64_t index) const {
  ProductLayout single = *this;
  single.count = 1;
  single.c = block_of(c, 0, index * stride_c, c.rows, c.cols);
  single.a = block_of(a, 0, index * stride_a, a.rows, a.cols);
  single.b = block_of(b, 0, index * stride_b, b.rows, b.cols);
  return single;
}

ProductLayout lay_out_product(const char* function, const hl_view* const* views,
                              const Argument* arguments, const ProductForm& form,
                              const Batch& batch) {
  check_form(function, form);
  const ProductLayout layout{form,
                             batch,
                             function,
                             for_blas(function, *views[0], arguments[0]),
                             for_blas(function, *views[1], arguments[1]),
                             for_blas(function, *views[2], arguments[2])};
  const int64_t m = form.trans_a != 0 ? layout.a.cols : layout.a.rows;
  const int64_t n = form.trans_b != 0 ? layout.b.rows : layout.b.cols;
  const int64_t k = layout.k();
  check_shape(function, arguments[2], form.trans_b != 0 ? n : k, form.trans_b != 0 ? k : n);
  check_shape(function, arguments[0], m, n);
  if (batch.count == 1) {
    check_apart(function, arguments[0], arguments[1]);
    check_apart(function, arguments[0], arguments[2]);
    return layout;
  }
  if (batch.count < 0 || batch.count > INT32_MAX) {
    fail(function, text("count is ", batch.count, ", outside 0 to 2^31 - 1"));
  }
  check_stride(function, "stride_c", batch.stride_c, batch.count);
  check_stride(function, "stride_a", batch.stride_a, batch.count);
  check_stride(function, "stride_b", batch.stride_b, batch.count);
  if (batch.count > 0 && !arguments[0].empty()) check_overlaps(function, arguments, batch);
  return layout;
}

VectorProduct::VectorProduct(const ProductLayout& product) : y(product.c.data) {
  const bool column = product.n() == 1;
  const hl_view& vector = column ? product.b : product.a;
  matrix = column ? product.a : product.b;
  transposed = column ? product.trans_a != 0 : product.trans_b == 0;
  x = vector.data;
  x_step = vector.rows > 1 ? static_cast<int>(vector.ld) : 1;
  y_step = column ? static_cast<int>(product.c.ld) : 1;
}

}  // namespace hl::detail
