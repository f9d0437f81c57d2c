// Products by CBLAS. It has no 16-bit types, so those pass through float, a block at a time.

#include <algorithm>

#include "hl/cpu/blas.h"
#include "hl/cpu/engine.h"
#include "hl/cpu/workers.h"
#include "hl/ops/device_ops.h"
#include "hl/ops/elementwise.h"
#include "hl/runtime/scratch.h"

namespace hl::cpu {
namespace {

using detail::block_of;
using detail::ProductLayout;

template <class To, class From>
void convert(const char* function, const hl_view& to, const hl_view& from) {
  const detail::Argument arguments[] = {detail::argument_of(function, to, detail::kViewNames[0]),
                                        detail::argument_of(function, from, detail::kViewNames[1])};
  binary::copy copy;
  Engine::apply<binary::copy, To, From>(
      copy, detail::lay_out_apply<detail::Roles<binary::copy, To, From>>(
                function, arguments, std::make_integer_sequence<int, 2>{}));
}

struct BlockSides {
  int64_t m;
  int64_t n;
  int64_t k;
};

// A thin product is bound by memory, so its blocks stay in the cache, and run along the rows of
// its large matrix.
BlockSides block_sides(const ProductLayout& p) {
  BlockSides most{tuning::kBlockSide, tuning::kBlockSide, tuning::kBlockSide};
  if (std::min(p.m(), p.n()) < tuning::kThinProductSide) {
    const bool a_is_large = p.m() >= p.n();
    const int64_t along = std::min((a_is_large ? p.a : p.b).cols, tuning::kThinBlockCols);
    const int64_t across = tuning::kThinBlockElements / along;
    const bool k_is_along = a_is_large ? p.trans_a == 0 : p.trans_b != 0;
    most.k = k_is_along ? along : across;
    (a_is_large ? most.m : most.n) = k_is_along ? across : along;
  }
  return {std::min<int64_t>(p.m(), most.m), std::min<int64_t>(p.n(), most.n),
          std::min<int64_t>(p.k(), most.k)};
}

template <class T>
class WidenedProduct {
 public:
  explicit WidenedProduct(const ProductLayout& whole) : WidenedProduct(whole, block_sides(whole)) {}

  void run() {
    for (int64_t row = 0; row < whole_.m(); row += m_) {
      for (int64_t col = 0; col < whole_.n(); col += n_) {
        run_block(row, col, std::min(m_, whole_.m() - row), std::min(n_, whole_.n() - col));
      }
    }
  }

 private:
  WidenedProduct(const ProductLayout& whole, BlockSides sides)
      : whole_(whole),
        m_(sides.m),
        n_(sides.n),
        k_(sides.k),
        scratch_((m_ * n_ + m_ * k_ + k_ * n_) * sizeof(float)) {}

  void run_block(int64_t row, int64_t col, int64_t rows, int64_t cols) {
    auto* floats = reinterpret_cast<float*>(scratch_.data());
    const hl_view c = block_of(whole_.c, row, col, rows, cols);
    ProductLayout part = whole_;
    part.c = c.dtype == HL_F32 ? c : hl_view{floats, rows, cols, cols, HL_F32};
    if (c.dtype != HL_F32 && part.beta != 0) convert<float, T>(part.function, part.c, c);
    for (int64_t inner = 0; inner < whole_.k(); inner += k_, part.beta = 1) {
      const int64_t depth = std::min(k_, whole_.k() - inner);
      part.a = widened(whole_.a, whole_.trans_a, row, inner, rows, depth, floats + m_ * n_);
      part.b = widened(whole_.b, whole_.trans_b, inner, col, depth, cols, floats + m_ * (n_ + k_));
      blas_product(part);
    }
    if (c.dtype != HL_F32) convert<T, float>(part.function, c, part.c);
  }

  // The position is in the matrix as the product uses it.
  hl_view widened(const hl_view& matrix, bool transposed, int64_t row, int64_t col, int64_t rows,
                  int64_t cols, float* buffer) const {
    const hl_view block = transposed ? block_of(matrix, col, row, cols, rows)
                                     : block_of(matrix, row, col, rows, cols);
    const hl_view wide{buffer, block.rows, block.cols, block.cols, HL_F32};
    convert<float, T>(whole_.function, wide, block);
    return wide;
  }

  const ProductLayout& whole_;
  int64_t m_;
  int64_t n_;
  int64_t k_;
  Scratch scratch_;
};

void run_one(const ProductLayout& product) {
  if (product.a.dtype == HL_F16) return WidenedProduct<half>(product).run();
  if (product.a.dtype == HL_BF16) return WidenedProduct<bfloat16>(product).run();
  blas_product(product);
}

// `work` is the mean over the products.
template <class ProductAt>
void run_many(const char* function, int64_t count, double work, ProductAt product_at) {
  // Threads that take whole products need not wait for each other.
  const int available = threads();
  const bool share_batch = count >= (work < tuning::kSharedGemmWork ? 2 : 4 * available);
  const BlasThreads limit(function, share_batch ? 1 : available);
  const bool worth_threads = static_cast<double>(count) * work > tuning::kSerialGemmWork;
  parallel_for(share_batch && worth_threads ? available : 1, count,
               [&](int /*worker*/, int64_t begin, int64_t end) {
                 for (int64_t i = begin; i < end; ++i) run_one(product_at(i));
               });
}

}  // namespace

void run(hl_context& /*context*/, const ProductLayout& product) {
  const bool vector = product.m() == 1 || product.n() == 1;
  if (product.count == 1 &&
      product.work() <= (vector ? tuning::kSerialGemvWork : tuning::kSerialGemmWork)) {
    return run_one(product);
  }
  run_many(product.function, product.count, product.work(),
           [&](int64_t i) { return product.one(i); });
}

void run(hl_context& /*context*/, const detail::ProductList& job) {
  run_many(job.products[0].function, static_cast<int64_t>(job.products.size()), job.mean_work(),
           [&](int64_t i) { return job.products[i]; });
}

}  // namespace hl::cpu
