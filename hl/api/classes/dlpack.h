// The classes to and from DLPack tensors, sharing memory and its ownership. Include <hl_dlpack.h>.
#pragma once

#include "hl/api/classes/operand.h"

namespace hl {

/// A tensor that keeps the matrix's memory alive until its deleter is called.
template <class T>
DLManagedTensor* to_dlpack(const MatrixView<T>& matrix) {
  auto owner = std::make_unique<MatrixView<T>>(matrix);
  DLManagedTensor* tensor = nullptr;
  detail::check(hl_view_to_dlpack(
      matrix.device().context(), &tensor, In(matrix).view,
      [](void* unused) { delete static_cast<MatrixView<T>*>(unused); }, owner.get()));
  static_cast<void>(owner.release());
  return tensor;
}

/// Takes over a DLManagedTensor or DLManagedTensorVersioned: its deleter is called when the last
/// view is gone and the device's work on it is done. If this throws, the tensor stays the caller's.
template <class T, class Managed>
MatrixView<T> from_dlpack(Managed* tensor, const Device& device = {}) {
  hl_view view{};
  detail::check(hl_view_from_dlpack(device.context(), &view,
                                    tensor != nullptr ? &tensor->dl_tensor : nullptr));
  detail::check_same_dtype("hl::from_dlpack", "tensor", view.dtype, "T", dtype_of<T>);
  const auto give_back = [device](Managed* unused) {
    hl_synchronize(device.context());
    if (unused->deleter != nullptr) unused->deleter(unused);
  };
  return {static_cast<T*>(view.data),
          view.rows,
          view.cols,
          view.ld,
          device,
          std::shared_ptr<Managed>(tensor, give_back)};
}

}  // namespace hl
