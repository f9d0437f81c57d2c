// The op table at run time, so that a test or a benchmark can loop over it.
#pragma once

#include <string>
#include <vector>

#include "hl/api/classes/operand.h"

namespace hl::harness {

struct TableOp {
  std::string name;  // Without "hl_".
  detail::OpKind kind;
  int outputs;
  std::vector<std::string> views;    // The parameters' names; the outputs come first.
  std::vector<std::string> scalars;  // An hl_activation is three: "f", its kind; "alpha"; "beta".
  hl_status (*via_c)(hl_context* ctx, const hl_view* views, const double* scalars);
  void (*via_class)(const Out* operands, const double* scalars);

  bool gives_index() const { return name.find("_arg") != std::string::npos; }
  bool takes_activation() const { return !scalars.empty() && scalars[0] == "f"; }
  /// Whether it is an activation's own forward or backward function.
  bool is_activation() const;
  bool takes_integers() const {
    return kind == detail::OpKind::any_type || kind == detail::OpKind::convert ||
           kind == detail::OpKind::transpose;
  }
};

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
