// hl_dlpack.h

#include <algorithm>

#include "hl/api/c/status.h"
#include "hl/core/dtype.h"
#include "hl/runtime/context.h"
#include "hl_dlpack.h"

namespace hl::api {
namespace {

using detail::fail;
using detail::text;

// By hl_dtype.
constexpr DLDataType kTypes[] = {
    {kDLFloat, 32, 1}, {kDLFloat, 64, 1}, {kDLFloat, 16, 1}, {kDLBfloat, 16, 1}, {kDLInt, 32, 1}};
constexpr detail::ArgumentNames kViewNames = HL_NAMES_OF(view);
constexpr detail::ArgumentNames kTensorNames = {
    "tensor", "the tensor's row count", "the tensor's last size", "the tensor's row stride"};

hl_dtype dtype_from(const char* function, DLDataType type) {
  for (int dtype = 0; dtype < detail::kDtypeCount; ++dtype) {
    if (type.code == kTypes[dtype].code && type.bits == kTypes[dtype].bits && type.lanes == 1) {
      return static_cast<hl_dtype>(dtype);
    }
  }
  fail(function,
       text("tensor has type code ", +type.code, ", ", +type.bits, " bits and ", type.lanes,
            " lanes; hl has float32, float64, float16, bfloat16 and int32"),
       HL_ERROR_UNSUPPORTED);
}

void refuse_opencl(const char* function, const hl_context& context) {
  if (context.place() != Place::opencl) return;
  fail(function, text("ctx is on ", context.device.name(), "; hl_opencl.h shares its buffers"),
       HL_ERROR_UNSUPPORTED);
}

void check_device(const char* function, const DLDevice& device, const hl_context& context) {
  refuse_opencl(function, context);
  const auto type = detail::bit_cast<int>(device.device_type);
  const bool reachable_by_all = type == kDLCUDAHost || type == kDLCUDAManaged;
  if (reachable_by_all ||
      (context.gpu < 0 ? type == kDLCPU : type == kDLCUDA && device.device_id == context.gpu)) {
    return;
  }
  std::string name = text("a device of DLPack type ", type);
  if (type == kDLCPU || type == kDLCUDA) {
    name = detail::DeviceId{type == kDLCPU ? Place::cpu : Place::gpu, device.device_id}.name();
  }
  fail(function, text("tensor is on ", name, ", but ctx is on ", context.device.name()));
}

// The last dimension gives the columns, and the others together the rows.
hl_view view_of(const char* function, const DLTensor& tensor) {
  const int last = tensor.ndim - 1;
  if (tensor.ndim < 0) fail(function, text("tensor->ndim is ", tensor.ndim, ", which is negative"));
  if (tensor.ndim > 0) require(function, tensor.shape, "tensor->shape");
  const int64_t cols = last >= 0 ? tensor.shape[last] : 1;
  hl_view view{static_cast<char*>(tensor.data) + tensor.byte_offset, 1, cols, cols,
               dtype_from(function, tensor.dtype)};
  const bool strided = tensor.strides != nullptr &&
                       std::count(tensor.shape, tensor.shape + tensor.ndim, int64_t{0}) == 0;
  for (int axis = last; axis >= 0; --axis) {
    const int64_t size = tensor.shape[axis];
    int64_t wanted = 1;
    if (axis < last && strided && size > 1 && view.rows == 1) view.ld = tensor.strides[axis];
    if (size < 0 || (axis < last && (__builtin_mul_overflow(view.rows, view.ld, &wanted) ||
                                     __builtin_mul_overflow(view.rows, size, &view.rows)))) {
      fail(function, text("tensor->shape[", axis, "] is ", size, ", which is out of range"));
    }
    if (strided && size > 1 && tensor.strides[axis] != wanted) {
      fail(function,
           text("tensor->strides[", axis, "] is ", tensor.strides[axis],
                ", but a row-major matrix needs ", wanted, "; make the tensor contiguous"));
    }
  }
  check_matrix(function, detail::argument_of(function, view, kTensorNames), true);
  return view;
}

struct Exported {
  DLManagedTensor managed;
  int64_t shape[2];
  int64_t strides[2];
  void (*release)(void*);
  void* owner;
};

void delete_exported(DLManagedTensor* managed) {
  const std::unique_ptr<Exported> exported(static_cast<Exported*>(managed->manager_ctx));
  if (exported->release != nullptr) exported->release(exported->owner);
}

}  // namespace
}  // namespace hl::api

hl_status hl_view_from_dlpack(hl_context* ctx, hl_view* out, const DLTensor* tensor) {
  return hl::api::guarded(__func__, [&](const char* function) {
    hl::api::check_device(function, HL_REQUIRE(tensor).device, HL_REQUIRE(ctx));
    HL_REQUIRE(out) = hl::api::view_of(function, *tensor);
  });
}

hl_status hl_view_to_dlpack(hl_context* ctx, DLManagedTensor** out, hl_view view,
                            void (*release)(void* owner), void* owner) {
  using namespace hl::api;
  return guarded(__func__, [&](const char* function) {
    HL_REQUIRE(out) = nullptr;
    check_matrix(function, hl::detail::argument_of(function, view, kViewNames), true);
    refuse_opencl(function, HL_REQUIRE(ctx));
    const int gpu = ctx->gpu;
    const DLDevice device{gpu < 0 ? kDLCPU : kDLCUDA, std::max(gpu, 0)};
    const DLTensor tensor{view.data, device, 2, kTypes[view.dtype], nullptr, nullptr, 0};
    auto* exported = new Exported{{tensor, nullptr, delete_exported},
                                  {view.rows, view.cols},
                                  {view.rows > 1 ? view.ld : view.cols, 1},
                                  release,
                                  owner};
    exported->managed.dl_tensor.shape = exported->shape;
    exported->managed.dl_tensor.strides = exported->strides;
    exported->managed.manager_ctx = exported;
    *out = &exported->managed;
  });
}
