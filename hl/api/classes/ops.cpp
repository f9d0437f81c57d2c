#include "hl/api/classes/ops.h"

namespace hl {

void clip_by_global_norm(Out norm, const std::vector<Out>& matrices, double max_norm) {
  std::vector<detail::Operand> given(matrices.begin(), matrices.end());
  std::vector<detail::Operand*> all = {&norm};
  std::vector<hl_view> views;
  for (detail::Operand& matrix : given) {
    all.push_back(&matrix);
    views.push_back(matrix.view);
  }
  std::vector<detail::ArgumentNames> names(all.size(), HL_NAMES_OF(one of the matrices));
  names[0] = HL_NAMES_OF(norm);
  const detail::Operands operands("hl_clip_by_global_norm", detail::OpKind::listed, names.data(),
                                  all.data(), static_cast<int>(all.size()));
  detail::check(hl_clip_by_global_norm(operands.context(), norm.view, views.data(),
                                       static_cast<int>(views.size()), max_norm));
  operands.finish();
}

}  // namespace hl
