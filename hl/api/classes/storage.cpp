#include "hl/api/classes/storage.h"

#include <vector>

#include "hl/runtime/context.h"

namespace hl::detail {

std::shared_ptr<void> allocate(const char* function, const Device& device, int64_t rows,
                               int64_t cols, size_t element_size, bool zeroed) {
  check_matrix(function, {nullptr, rows, cols, cols, 1, 1, false, &kMatrixName}, false);
  size_t bytes = 0;
  if (__builtin_mul_overflow(rows, cols, &bytes) ||
      __builtin_mul_overflow(bytes, element_size, &bytes)) {
    fail(function, text("out of memory: ", rows, " x ", cols, " elements are over 2^64 bytes"),
         HL_ERROR_OUT_OF_MEMORY);
  }
  if (bytes == 0) return nullptr;
  hl_context& context = *device.context();
  const ContextScope scope(function, context);
  std::shared_ptr<void> block(
      context.allocate(function, HL_MEMORY_DEVICE, bytes),
      [device](void* unused) { Temporary::release_quietly(*device.context(), unused); });
  if (zeroed) zero(function, device, block.get(), bytes);
  return block;
}

void zero(const char* function, const Device& device, void* block, size_t bytes) {
  device.context()->zero(function, block, bytes);
}

void note_rebinding(const Device& device, const void* block) noexcept {
  if (Recorder* recorder = Recorder::of_thread(*device.context())) recorder->note_rebinding(block);
}

void transfer(const char* function, const Argument& to, const Device* to_device,
              const Argument& from, const Device* from_device) {
  const auto on_gpu = [](const Device* device) {
    return device != nullptr && device->place() != Place::cpu;
  };
  if (to_device == nullptr || from_device == nullptr || on_gpu(to_device) != on_gpu(from_device)) {
    const Device* mover = to_device == nullptr || on_gpu(from_device) ? from_device : to_device;
    return mover->context()->transfer(function, to, from, true);
  }
  hl_context& target = *to_device->context();
  hl_context& source = *from_device->context();
  if (target.device == source.device) {
    target.wait_for(function, source);
    target.transfer(function, to, from, false);
    return source.wait_for(function, target);
  }
  // One GPU's pool is out of another's reach.
  check_shape(function, from, to.rows, to.cols);
  std::vector<char> bytes(static_cast<size_t>(from.bytes()));
  const Argument staged{bytes.data(),    to.rows, to.cols, to.cols,
                        to.element_size, 1,       false,   to.names};
  source.transfer(function, staged, from, true);
  target.transfer(function, to, staged, true);
}

void check_iterable(const Argument& matrix, Place place) {
  constexpr const char* kFunction = "hl::MatrixView::begin";
  if (place == Place::opencl) {
    fail(kFunction, "the matrix is on an OpenCL device, whose memory has no pointers",
         HL_ERROR_UNSUPPORTED);
  }
  if (matrix.rows > 1 && matrix.cols > 0 && matrix.ld != matrix.cols) {
    fail(kFunction, text("ld is ", matrix.ld, " and cols is ", matrix.cols,
                         ", so the rows have gaps between them; take one row() at a time"));
  }
}

void fail_range(const char* function, const char* what, int64_t first, int64_t count,
                int64_t size) {
  fail(function, count == 1 ? text(what, ' ', first, " is outside the ", size, " that there are")
                            : text(count, ' ', what, "s from ", first, " are not within the ", size,
                                   " that there are"));
}

}  // namespace hl::detail
