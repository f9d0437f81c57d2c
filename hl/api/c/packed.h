#pragma once

#include "hl/api/check.h"
#include "hl/core/dtype.h"

namespace hl::api {

/// A matrix without padding, and of a given type. It is the matrix itself if it can be.
class Packed {
 public:
  Packed(hl_context* ctx, const hl_view& matrix, hl_dtype dtype)
      : ctx_(ctx), matrix_(matrix), view_(matrix) {
    if (dtype == matrix.dtype && (matrix.rows == 1 || matrix.ld == matrix.cols)) return;
    view_ = {nullptr, matrix.rows, matrix.cols, matrix.cols, dtype};
    detail::check(hl_alloc(ctx, &block_, bytes()));
    view_.data = block_;
  }
  ~Packed() { hl_free(ctx_, block_); }
  Packed(const Packed&) = delete;
  Packed& operator=(const Packed&) = delete;

  const hl_view& view() const { return view_; }
  int64_t count() const { return view_.rows * view_.cols; }
  int64_t bytes() const { return count() * detail::size_of(view_.dtype); }

  void fill() const { move(view_, matrix_); }
  void write_back() const { move(matrix_, view_); }

 private:
  // A transfer keeps every bit, and does nothing if the two are the same.
  void move(const hl_view& to, const hl_view& from) const {
    detail::check(to.dtype == from.dtype ? hl_transfer_async(ctx_, to, from)
                                         : hl_copy(ctx_, to, from));
  }

  hl_context* ctx_;
  hl_view matrix_;
  hl_view view_;
  void* block_ = nullptr;
};

}  // namespace hl::api
