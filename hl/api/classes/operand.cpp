#include "hl/api/classes/operand.h"

#include <algorithm>

#include "hl/runtime/context.h"

namespace hl::detail {

void Operands::reconcile(OpKind kind, const ArgumentNames* names) {
  orient_vectors(kind);
  for (int i = 1; i < count_; ++i) {
    const hl_context& other = *operands_[i]->context;
    if (other.device != context()->device) {
      fail(function_, text(names[0].data, " is on ", context()->device.name(), ", but ",
                           names[i].data, " is on ", other.device.name()));
    }
    mixed_ = mixed_ || &other != context();
  }
  for (int i = 1; mixed_ && i < count_; ++i) context()->wait_for(function_, *operands_[i]->context);
}

// A vector is a row, unless it takes a result for each row, or stands beside columns alone.
void Operands::orient_vectors(OpKind kind) {
  const auto stand_up = [](Operand& operand) {
    hl_view& view = operand.view;
    if (operand.is_vector) view = {view.data, view.cols, 1, 1, view.dtype};
  };
  if (kind == OpKind::by_row) stand_up(*operands_[0]);
  if (kind == OpKind::cross_entropy) {
    stand_up(*operands_[count_ - 3]);
    stand_up(*operands_[count_ - 1]);
  }
  if (kind == OpKind::along_rows) {
    const auto is_wide = [](const Operand* given) {
      return !given->is_vector && given->view.cols != 1;
    };
    if (std::any_of(operands_, operands_ + count_ - 1, is_wide)) return;
    for (int i = 0; i < count_ - 1; ++i) stand_up(*operands_[i]);
  }
  if (kind == OpKind::top_k && operands_[2]->view.rows != 1) {
    stand_up(*operands_[0]);
    stand_up(*operands_[1]);
  }
  const bool one_shape = kind == OpKind::dropout || kind == OpKind::mean_backward ||
                         kind == OpKind::optimizer || kind == OpKind::within_rows;
  if (!reduces(kind) && !maps(kind) && !one_shape) return;
  const int first = reduces(kind) ? 1 : 0;
  bool beside_column = false;
  for (int i = first; i < count_; ++i) {
    if (operands_[i]->is_vector) continue;
    if (operands_[i]->view.cols != 1) return;
    beside_column = beside_column || operands_[i]->view.rows != 1;
  }
  for (int i = first; beside_column && i < count_; ++i) stand_up(*operands_[i]);
}

void Operands::hold_back_others() const {
  for (int i = 1; i < count_; ++i) operands_[i]->context->wait_for(function_, *context());
}

}  // namespace hl::detail
