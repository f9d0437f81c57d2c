// Block-diagonal matrices.

#include "hl/api/c/on_device.h"
#include "hl/api/c/view_list.h"

namespace hl::api {
namespace {

using detail::block_of;
using detail::check;

class Blocks {
 public:
  Blocks(OpCall& call, const hl_view* views, int count, bool written)
      : list_(checked(call), "blocks", views, count, written) {
    for (int i = 0; i < count; ++i) {
      list_.check(i, [&](const detail::Argument& block) {
        detail::check_same_dtype(call.function, block.names->data, views[i].dtype,
                                 call.arguments[0].names->data, call.views[0]->dtype);
        check_for_blas(call.function, block);
      });
      rows_ += views[i].rows;
      cols_ += views[i].cols;
    }
  }

  int64_t rows(bool transposed = false) const { return transposed ? cols_ : rows_; }
  int64_t cols(bool transposed = false) const { return transposed ? rows_ : cols_; }
  const std::vector<hl_view>& views() const { return list_.views(); }

  // Calls visit(block, first row, first column).
  template <class Visit>
  void for_each(Visit visit) const {
    int64_t row = 0;
    int64_t col = 0;
    for (const hl_view& block : views()) {
      visit(block, std::exchange(row, row + block.rows), std::exchange(col, col + block.cols));
    }
  }

 private:
  static OpCall& checked(OpCall& call) {
    call.check_wide_dtype(call.shared_dtype(0, false), 0);
    for (int i = 0; i < call.count; ++i) check_for_blas(call.function, call.arguments[i]);
    call.check_outputs_apart();
    return call;
  }

  ViewList list_;
  int64_t rows_ = 0;
  int64_t cols_ = 0;
};

void convert(OpCall& call, const Blocks& blocks) {
  const hl_view& dense = *call.views[0];
  const bool to_dense = call.outputs == 1;
  check_shape(call.function, call.arguments[0], blocks.rows(), blocks.cols());
  detail::CopyList job{call.function, {}};
  blocks.for_each([&](const hl_view& block, int64_t row, int64_t col) {
    if (block.rows == 0 || block.cols == 0) return;
    const hl_view place = block_of(dense, row, col, block.rows, block.cols);
    job.copies.push_back({to_dense ? place : block, to_dense ? block : place});
  });
  if (to_dense) {
    check(hl_fill(&call.context, dense, 0));
  } else {
    call.further_bytes = 2 * call.further_bytes - call.arguments[0].bytes();
  }
  if (!job.copies.empty()) run_on_device(call, job);
}

// The rows or the columns of a matrix from `first` on.
hl_view band(const hl_view& matrix, bool of_rows, int64_t first, int64_t count) {
  return of_rows ? block_of(matrix, first, 0, count, matrix.cols)
                 : block_of(matrix, 0, first, matrix.rows, count);
}

class Products {
 public:
  Products(const OpCall& call, const detail::ProductForm& form) : call_(call), form_(form) {
    // A graph takes longer over cuBLAS's own copies than the calls do.
    call.scope.stay_out_of_graphs();
  }

  void add(const hl_view& c, const hl_view& a, const hl_view& b) {
    const auto for_blas = [](hl_view view) {
      if (view.rows == 1) view.ld = view.cols;
      return view;
    };
    if (c.rows == 0 || c.cols == 0) return;
    const detail::ProductLayout product{form_,       {1, 0, 0, 0}, call_.function,
                                        for_blas(c), for_blas(a),  for_blas(b)};
    if (product.k() > 0) return job_.products.push_back(product);
    check(hl_gemm(&call_.context, c, a, b, form_.trans_a, form_.trans_b, form_.alpha, form_.beta));
  }

  void run() const {
    if (!job_.products.empty()) run_on_device(call_, job_);
  }

 private:
  const OpCall& call_;
  detail::ProductForm form_;
  detail::ProductList job_;
};

void check_used_shape(const OpCall& call, int position, bool transposed, int64_t rows,
                      int64_t cols) {
  check_shape(call.function, call.arguments[position], transposed ? cols : rows,
              transposed ? rows : cols);
}

// The views are c and a.
void multiply_by(const OpCall& call, const Blocks& b, const detail::ProductForm& form) {
  const hl_view& c = *call.views[0];
  const bool turned = form.trans_b != 0;
  check_shape(call.function, call.arguments[0], c.rows, b.cols(turned));
  check_used_shape(call, 1, form.trans_a != 0, c.rows, b.rows(turned));
  Products products(call, form);
  b.for_each([&](const hl_view& block, int64_t row, int64_t col) {
    products.add(band(c, false, turned ? row : col, turned ? block.rows : block.cols),
                 band(*call.views[1], form.trans_a != 0, turned ? col : row,
                      turned ? block.cols : block.rows),
                 block);
  });
  products.run();
}

// The views are a and b.
void multiply_to(const OpCall& call, const Blocks& c, const detail::ProductForm& form) {
  const hl_view& a = *call.views[0];
  const int64_t depth = form.trans_a != 0 ? a.rows : a.cols;
  check_used_shape(call, 0, form.trans_a != 0, c.rows(), depth);
  check_used_shape(call, 1, form.trans_b != 0, depth, c.cols());
  Products products(call, form);
  c.for_each([&](const hl_view& block, int64_t row, int64_t col) {
    products.add(block, band(a, form.trans_a == 0, row, block.rows),
                 band(*call.views[1], form.trans_b != 0, col, block.cols));
  });
  products.run();
}

// The blocks are the output unless one of the views is. again(blocks) repeats the C function.
template <int Outputs, int Count, class Run, class Again>
hl_status run_on_blocks(const char* name, hl_context* ctx,
                        const detail::ArgumentNames (&names)[Count],
                        const hl_view* const (&views)[Count], const hl_view* blocks, int count,
                        Run run, Again again) {
  return guarded(name, [&](const char* function) {
    OpCallOf<Count, Outputs> call(function, ctx, names, views);
    const Blocks list(call, blocks, count, Outputs == 0);
    run(call, list);
    call.finish([&] { return [again, kept = list.views()] { check(again(kept.data())); }; });
  });
}

constexpr detail::ArgumentNames kDense[] = {HL_NAMES_OF(dense)};

auto with_form(decltype(multiply_by)* multiply, const detail::ProductForm& form) {
  return [=](const OpCall& call, const Blocks& blocks) {
    check_form(call.function, form);
    multiply(call, blocks, form);
  };
}

}  // namespace
}  // namespace hl::api

using hl::api::run_on_blocks;

hl_status hl_blocks_to_dense(hl_context* ctx, hl_view dense, const hl_view* blocks, int count) {
  const hl_view* const views[] = {&dense};
  return run_on_blocks<1>(
      __func__, ctx, hl::api::kDense, views, blocks, count, hl::api::convert,
      [=](const hl_view* kept) { return hl_blocks_to_dense(ctx, dense, kept, count); });
}

hl_status hl_blocks_from_dense(hl_context* ctx, const hl_view* blocks, int count, hl_view dense) {
  const hl_view* const views[] = {&dense};
  return run_on_blocks<0>(
      __func__, ctx, hl::api::kDense, views, blocks, count, hl::api::convert,
      [=](const hl_view* kept) { return hl_blocks_from_dense(ctx, kept, count, dense); });
}

hl_status hl_gemm_by_blocks(hl_context* ctx, hl_view c, hl_view a, const hl_view* blocks, int count,
                            int trans_a, int trans_b, double alpha, double beta) {
  static constexpr hl::detail::ArgumentNames kNames[] = {HL_NAMES_OF(c), HL_NAMES_OF(a)};
  const hl_view* const views[] = {&c, &a};
  return run_on_blocks<1>(__func__, ctx, kNames, views, blocks, count,
                          hl::api::with_form(hl::api::multiply_by, {trans_a, trans_b, alpha, beta}),
                          [=](const hl_view* kept) {
                            return hl_gemm_by_blocks(ctx, c, a, kept, count, trans_a, trans_b,
                                                     alpha, beta);
                          });
}

hl_status hl_gemm_to_blocks(hl_context* ctx, const hl_view* blocks, int count, hl_view a, hl_view b,
                            int trans_a, int trans_b, double alpha, double beta) {
  static constexpr hl::detail::ArgumentNames kNames[] = {HL_NAMES_OF(a), HL_NAMES_OF(b)};
  const hl_view* const views[] = {&a, &b};
  return run_on_blocks<0>(__func__, ctx, kNames, views, blocks, count,
                          hl::api::with_form(hl::api::multiply_to, {trans_a, trans_b, alpha, beta}),
                          [=](const hl_view* kept) {
                            return hl_gemm_to_blocks(ctx, kept, count, a, b, trans_a, trans_b,
                                                     alpha, beta);
                          });
}
