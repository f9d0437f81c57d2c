// Defines the C functions that the bindings call, each as a jump into the loaded library. libhl
// does not export them.

#include "hl/runtime/opencl_loader.h"

#include <pthread.h>

#include <atomic>

#include "hl/runtime/shared_library.h"

namespace hl::opencl {
namespace {

// Why the driver can no longer be called; else null.
std::atomic<const char*> gone{nullptr};

const detail::SharedLibrary& library(const char* function) {
  static const detail::SharedLibrary loaded = [function] {
    const detail::SharedLibrary found(function, {"libOpenCL.so.1"},
                                      "install ocl-icd-libopencl1, and a driver such as "
                                      "pocl-opencl-icd");
    pthread_atfork(nullptr, nullptr, [] {
      gone = "OpenCL does not work in a child of fork() once the parent has used it";
    });
    return found;
  }();
  return loaded;
}

template <class Function>
struct Entry;
template <class Result, class... Parameter>
struct Entry<Result(Parameter...)> {
  using Returns = Result;
  template <int I>
  using Takes = std::tuple_element_t<I, std::tuple<Parameter...>>;

  explicit Entry(const char* name) { library("").find_optional(address, name); }

  // Once the driver is gone, checked() lets only destructors get here.
  Result operator()(Parameter... arguments) const {
    return gone == nullptr ? address(arguments...) : Result{};
  }

  Result (*address)(Parameter...) = nullptr;
};

}  // namespace

void load(const char* function) {
  if (const char* reason = gone) detail::fail(function, reason, HL_ERROR_DEVICE);
  library(function);
}

void fail_with(const char* function, const cl::Error& error) {
  const bool memory =
      error.err() == CL_MEM_OBJECT_ALLOCATION_FAILURE || error.err() == CL_OUT_OF_HOST_MEMORY;
  detail::fail(function,
               detail::text(memory ? "out of memory: " : "", error.what(),
                            " failed with OpenCL error ", error.err()),
               memory ? HL_ERROR_OUT_OF_MEMORY : HL_ERROR_DEVICE);
}

}  // namespace hl::opencl

#define HL_FIRST_1(X, name) X(name, 0)
#define HL_FIRST_2(X, name) HL_FIRST_1(X, name), X(name, 1)
#define HL_FIRST_3(X, name) HL_FIRST_2(X, name), X(name, 2)
#define HL_FIRST_4(X, name) HL_FIRST_3(X, name), X(name, 3)
#define HL_FIRST_5(X, name) HL_FIRST_4(X, name), X(name, 4)
#define HL_FIRST_6(X, name) HL_FIRST_5(X, name), X(name, 5)
#define HL_FIRST_7(X, name) HL_FIRST_6(X, name), X(name, 6)
#define HL_FIRST_9(X, name) HL_FIRST_7(X, name), X(name, 7), X(name, 8)
#define HL_FIRST_13(X, name) HL_FIRST_9(X, name), X(name, 9), X(name, 10), X(name, 11), X(name, 12)
#define HL_FIRST_14(X, name) HL_FIRST_13(X, name), X(name, 13)
#define HL_ENTRY(name) hl::opencl::Entry<decltype(name)>
#define HL_PARAMETER(name, i) HL_ENTRY(name)::Takes<i> a##i
#define HL_ARGUMENT(name, i) a##i
#define HL_FORWARD(name, count)                                        \
  HL_ENTRY(name)::Returns name(HL_FIRST_##count(HL_PARAMETER, name)) { \
    static const HL_ENTRY(name) entry(#name);                          \
    return entry(HL_FIRST_##count(HL_ARGUMENT, name));                 \
  }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
HL_FORWARD(clBuildProgram, 6)
HL_FORWARD(clCreateBuffer, 5)
HL_FORWARD(clCreateCommandQueue, 4)
HL_FORWARD(clCreateContext, 6)
HL_FORWARD(clCreateKernel, 3)
HL_FORWARD(clCreateProgramWithBinary, 7)
HL_FORWARD(clCreateProgramWithSource, 5)
HL_FORWARD(clEnqueueBarrierWithWaitList, 4)
HL_FORWARD(clEnqueueCopyBuffer, 9)
HL_FORWARD(clEnqueueCopyBufferRect, 13)
HL_FORWARD(clEnqueueFillBuffer, 9)
HL_FORWARD(clEnqueueMarkerWithWaitList, 4)
HL_FORWARD(clEnqueueNDRangeKernel, 9)
HL_FORWARD(clEnqueueReadBuffer, 9)
HL_FORWARD(clEnqueueReadBufferRect, 14)
HL_FORWARD(clEnqueueWriteBuffer, 9)
HL_FORWARD(clEnqueueWriteBufferRect, 14)
HL_FORWARD(clFinish, 1)
HL_FORWARD(clFlush, 1)
HL_FORWARD(clGetCommandQueueInfo, 5)
HL_FORWARD(clGetDeviceIDs, 5)
HL_FORWARD(clGetDeviceInfo, 5)
HL_FORWARD(clGetEventInfo, 5)
HL_FORWARD(clGetEventProfilingInfo, 5)
HL_FORWARD(clGetMemObjectInfo, 5)
HL_FORWARD(clGetPlatformIDs, 3)
HL_FORWARD(clGetPlatformInfo, 5)
HL_FORWARD(clGetProgramBuildInfo, 6)
HL_FORWARD(clGetProgramInfo, 5)
HL_FORWARD(clReleaseCommandQueue, 1)
HL_FORWARD(clReleaseContext, 1)
HL_FORWARD(clReleaseDevice, 1)
HL_FORWARD(clReleaseEvent, 1)
HL_FORWARD(clReleaseKernel, 1)
HL_FORWARD(clReleaseMemObject, 1)
HL_FORWARD(clReleaseProgram, 1)
HL_FORWARD(clRetainCommandQueue, 1)
HL_FORWARD(clRetainContext, 1)
HL_FORWARD(clRetainDevice, 1)
HL_FORWARD(clRetainEvent, 1)
HL_FORWARD(clRetainKernel, 1)
HL_FORWARD(clRetainMemObject, 1)
HL_FORWARD(clRetainProgram, 1)
HL_FORWARD(clSetKernelArg, 4)
HL_FORWARD(clWaitForEvents, 2)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
