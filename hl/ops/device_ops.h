// The ops that take no functor, and so are compiled into libhl alone. hl/cpu and hl/cuda each
// define them, for arguments that have been checked and are not empty.
#pragma once

#include <variant>
#include <vector>

#include "hl/core/apply_layout.h"
#include "hl/core/product_layout.h"
#include "hl/core/reduce_layout.h"
#include "hl/ops/distribution.h"
#include "hl/ops/index_list.h"

namespace hl::detail {

struct SpanJob;

using Distribution = std::variant<distribution::uniform, distribution::normal,
                                  distribution::bernoulli, distribution::dropout>;

struct RandomFill {
  const ApplyLayout& out;  // For dropout, a second operand holds what the draws multiply.
  hl_dtype dtype;
  RandomStream stream;
  Distribution distribution;

  /// Calls visit(T{}, distribution) for the element type T.
  template <class Visit>
  void visit(Visit visit) const {
    with_floating_type(dtype, [&](auto element) {
      std::visit([&](const auto& chosen) { visit(element, chosen); }, distribution);
    });
  }
};

/// What a kernel transposes. Rows and columns are those of `from`.
struct TransposeBlock {
  void* to;
  int64_t to_ld;
  const void* from;
  int64_t from_ld;
  int64_t rows;
  int64_t cols;
};

struct Transposition {
  const char* function;
  hl_view out;
  hl_view x;
};

/// k is values.cols. Each side of x fits an int.
struct TopK {
  const char* function;
  hl_view values;
  hl_view indices;
  hl_view x;
};

/// out[i] = x[indices[i]], for each row or for each column.
struct Gather {
  const char* function;
  Axis of;
  hl_view out;
  hl_view x;
  Indices indices;
};

/// A sort leaves its results in the first of each pair of arrays, and may swap the two for that.
struct SortArrays {
  uint64_t* keys[2];
  uint32_t* values[2];
};

/// A stable sort by bits [first_bit, end_bit) of the keys.
struct PairSort {
  const char* function;
  SortArrays& arrays;
  uint32_t count;
  int first_bit;
  int end_bit;
};

/// Sorts each row of `keys`, whose length fits an int. Any of the other views may have no data.
/// An output may be the very same matrix as an input.
struct RowSort {
  const char* function;
  bool descending;
  hl_view keys;
  hl_view sorted_keys;
  hl_view indices;
  hl_view values;
  hl_view sorted_values;

  bool keys_only() const { return indices.data == nullptr && values.data == nullptr; }
};

enum class Scan { inclusive, exclusive };

/// `out` has the type of `x`, or its compute type, and may be the very same matrix.
struct RowScan {
  const char* function;
  Scan scan;
  hl_view out;
  hl_view x;

  /// Calls visit(Out{}, In{}, Sum{}) for the element types. Integers are unsigned, so they wrap.
  template <class Visit>
  void visit(Visit visit) const {
    if (x.dtype == HL_I32) return visit(uint32_t{}, uint32_t{}, uint32_t{});
    with_floating_type(x.dtype, [&](auto in) {
      const compute_t<decltype(in)> sum{};
      out.dtype == x.dtype ? visit(in, in, sum) : visit(sum, in, sum);
    });
  }
};

/// Products of one type, float or double, of which none is empty or has k = 0.
struct ProductList {
  std::vector<ProductLayout> products;

  double mean_work() const {
    double total = 0;
    for (const ProductLayout& product : products) total += product.work();
    return total / static_cast<double>(products.size());
  }
};

/// Copies between matrices of one type, float or double. Each pair has one shape.
struct CopyList {
  struct Copy {
    hl_view to;
    hl_view from;
  };

  const char* function;
  std::vector<Copy> copies;
};

/// hl_symdiag_multiply. n is y.cols.
struct SymdiagProduct {
  const char* function;
  hl_view y;
  Ranges row_map;
  Indices columns;
  hl_view values;
  hl_view x;
};

}  // namespace hl::detail

namespace hl::cpu {

void run(hl_context& context, const detail::CopyList& job);
void run(hl_context& context, const detail::Gather& job);
void run(hl_context& context, const detail::PairSort& job);
void run(hl_context& context, const detail::ProductLayout& product);
void run(hl_context& context, const detail::ProductList& job);
void run(hl_context& context, const detail::RandomFill& fill);
void run(hl_context& context, const detail::RowScan& job);
void run(hl_context& context, const detail::RowSort& job);
void run(hl_context& context, const detail::SpanJob& job);
void run(hl_context& context, const detail::SymdiagProduct& job);
void run(hl_context& context, const detail::TopK& job);
void run(hl_context& context, const detail::Transposition& job);

}  // namespace hl::cpu

namespace hl::gpu {

void run(hl_context& context, const detail::CopyList& job);
void run(hl_context& context, const detail::Gather& job);
void run(hl_context& context, const detail::PairSort& job);
void run(hl_context& context, const detail::ProductLayout& product);
void run(hl_context& context, const detail::ProductList& job);
void run(hl_context& context, const detail::RandomFill& fill);
void run(hl_context& context, const detail::RowScan& job);
void run(hl_context& context, const detail::RowSort& job);
void run(hl_context& context, const detail::SpanJob& job);
void run(hl_context& context, const detail::SymdiagProduct& job);
void run(hl_context& context, const detail::TopK& job);
void run(hl_context& context, const detail::Transposition& job);

}  // namespace hl::gpu
