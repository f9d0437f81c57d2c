// The ops that take no functor, and so are compiled into libhl alone. hl/cpu and hl/cuda each
// define them, for arguments that have been checked and are not empty.
#pragma once

#include <variant>

#include "hl/core/apply_layout.h"
#include "hl/core/product_layout.h"
#include "hl/ops/distribution.h"

namespace hl::detail {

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

  /// Calls visit(Word{}) for the unsigned type of the elements' size.
  template <class Visit>
  void visit(Visit visit) const {
    if (size_of(x.dtype) == 2) return visit(uint16_t{});
    if (size_of(x.dtype) == 4) return visit(uint32_t{});
    visit(uint64_t{});
  }
};

/// k is values.cols. Each side of x fits an int.
struct TopK {
  const char* function;
  hl_view values;
  hl_view indices;
  hl_view x;
};

/// out[i] = x[indices[i]], row by row. The number of indices fits an int.
struct RowGather {
  const char* function;
  hl_view out;
  hl_view x;
  hl_view indices;
};

inline constexpr const char* kBadIndexProblem =
    "indices holds a value that is neither the number of a row of x nor -1";

HL_HOST_DEVICE inline bool is_bad_index(int index, int64_t rows) {
  return index < -1 || index >= rows;
}

}  // namespace hl::detail

namespace hl::cpu {

void run(hl_context& context, const detail::ProductLayout& product);
void run(hl_context& context, const detail::RandomFill& fill);
void run(hl_context& context, const detail::RowGather& job);
void run(hl_context& context, const detail::TopK& job);
void run(hl_context& context, const detail::Transposition& job);

}  // namespace hl::cpu

namespace hl::gpu {

void run(hl_context& context, const detail::ProductLayout& product);
void run(hl_context& context, const detail::RandomFill& fill);
void run(hl_context& context, const detail::RowGather& job);
void run(hl_context& context, const detail::TopK& job);
void run(hl_context& context, const detail::Transposition& job);

}  // namespace hl::gpu
