// The classes to and from DLPack tensors, sharing memory and its ownership. Include <hl_dlpack.h>.
#pragma once

#include "hl/api/classes/operand.h"

namespace hl {
namespace detail {

inline void check_version(const DLManagedTensor& /*tensor*/, bool /*to_write*/) {}

template <class Versioned>
void check_version(const Versioned& tensor, bool to_write) {
  constexpr uint64_t kReadOnly = 1;
  if (tensor.version.major != 1) {
    fail("hl::from_dlpack", text("tensor has DLPack version ", tensor.version.major, ", not 1"),
         HL_ERROR_UNSUPPORTED);
  }
  if (to_write && (tensor.flags & kReadOnly) != 0) {
    fail("hl::from_dlpack", "tensor is read-only, so T must be const");
  }
}

/// Unlike synchronising, this leaves a functor's fault to be reported.
inline void wait_quietly(hl_context* context) {
  hl_event* done = nullptr;
  if (hl_event_create(context, &done) == HL_OK && hl_event_record(context, done) == HL_OK) {
    hl_event_synchronize(done);
  }
  hl_event_destroy(done);
}

}  // namespace detail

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
  if (tensor == nullptr) detail::fail("hl::from_dlpack", "tensor is null");
  detail::check_version(*tensor, !std::is_const_v<T>);
  hl_view view{};
  detail::check(hl_view_from_dlpack(device.context(), &view, &tensor->dl_tensor));
  detail::check_same_dtype("hl::from_dlpack", "tensor", view.dtype, "T", dtype_of<T>);
  const auto give_back = [device](Managed* unused) {
    detail::wait_quietly(device.context());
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
