// The op table at run time, so that a test or a benchmark can loop over it.
#pragma once

#include <string>
#include <vector>

#include "hl/api/classes/operand.h"

namespace hl::harness {

using detail::Extent;

/// A view's type, in a call on matrices of one floating type.
enum class Typing {
  same,
  may_be_float,  // The same, or float32 beside a 16-bit type.
  computed,      // The same, but float32 beside a 16-bit type.
  int32,
  any,
};

/// What a view must hold for the results to mean something.
enum class Holds {
  anything,
  positive,
  probabilities,
  labels,
  // Indices, which indices_for() makes.
  rows,
  columns,
  positions,
  offsets,
  row_bounds,
  column_bounds,
  block_bounds,
};

struct ViewFacts {
  Extent extent = Extent::matrix;
  Typing typing = Typing::same;
  Holds holds = Holds::anything;
  bool updated = false;  // An output that is also read.

  bool holds_indices() const { return holds >= Holds::rows; }

  /// `widen` picks float32 where that is allowed.
  hl_dtype dtype(hl_dtype matrices, bool widen = false) const;
};

/// The sizes of a call. `k` is at most `cols`.
struct Sizes {
  int64_t rows;
  int64_t cols;
  int64_t k;
};

/// A packed view without data.
hl_view view_of(Extent extent, Sizes sizes, hl_dtype dtype);

/// Valid values for a view of indices, row after row. Rows and columns are each taken equally
/// often, in an order that `seed` picks.
std::vector<int> indices_for(const ViewFacts& facts, Sizes sizes, uint32_t seed);

struct TableOp {
  std::string name;  // Without "hl_".
  detail::OpKind kind;
  int outputs;
  std::vector<std::string> views;    // The parameters' names; the outputs come first.
  std::vector<std::string> scalars;  // An hl_activation is three: "f", its kind; "alpha"; "beta".
  hl_status (*via_c)(hl_context* ctx, const hl_view* views, const double* scalars);
  void (*via_class)(const Out* operands, const double* scalars);
  std::vector<ViewFacts> facts;  // For each view.

  /// A value that the op accepts for each scalar, and with which it does its usual work.
  std::vector<double> valid_scalars(hl_activation_kind activation = HL_ACTIVATION_RELU) const;

  bool gives_index() const { return facts[0].typing == Typing::int32; }
  bool takes_activation() const { return !scalars.empty() && scalars[0] == "f"; }
  /// Whether it is an activation's own forward or backward function.
  bool is_activation() const;
  bool takes_integers() const {
    return kind == detail::OpKind::any_type || kind == detail::OpKind::convert ||
           kind == detail::OpKind::transpose || kind == detail::OpKind::within_rows ||
           name == "gather_rows" || name == "gather_cols" || name == "lookup";
  }
  bool takes_16_bits() const { return name.rfind("symdiag_", 0) != 0; }
};

/// The table's rows, and clip_by_global_norm on a list of two.
const std::vector<TableOp>& table_ops();

/// By hl_activation_kind.
const std::vector<std::string>& activation_names();

/// Null if there is none.
const TableOp* find_table_op(const std::string& name);

/// The view as the classes pass it. `device` must outlive the result.
inline Out as_operand(const hl_view& view, const hl::Device& device) {
  return detail::with_type(view.dtype, [&](auto element) -> Out {
    using T = decltype(element);
    return MatrixView<T>(static_cast<T*>(view.data), view.rows, view.cols, view.ld, device);
  });
}

}  // namespace hl::harness
