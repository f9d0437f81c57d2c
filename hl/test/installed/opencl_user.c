/* A program with an OpenCL context of its own, which hl joins. It prints what fails. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <hl_opencl.h>
#include <stdio.h>
#include <string.h>

#define EXPECT(condition) \
  if (!(condition)) return printf("line %d: %s\n", __LINE__, hl_last_error()), 1
#define REFUSED(call, part) EXPECT((call) != HL_OK && strstr(hl_last_error(), part) != nullptr)

static cl_uint references_to(cl_mem buffer) {
  cl_uint count = 0;
  clGetMemObjectInfo(buffer, CL_MEM_REFERENCE_COUNT, sizeof count, &count, nullptr);
  return count;
}

int main() {
  cl_platform_id platform;
  cl_device_id device;
  EXPECT(clGetPlatformIDs(1, &platform, nullptr) == CL_SUCCESS);
  EXPECT(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) == CL_SUCCESS);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue first = clCreateCommandQueue(context, device, 0, nullptr);
  cl_command_queue second = clCreateCommandQueue(context, device, 0, nullptr);
  cl_command_queue unordered =
      clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, nullptr);
  float values[] = {1, 2, 3, 4, 5, 6};
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, nullptr);
  cl_mem unused = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof values, nullptr, nullptr);

  hl_context* ctx;
  hl_context* own;
  hl_functor* twice;
  void* memory;
  void* found;
  size_t offset;
  EXPECT(hl_opencl_context_create(&ctx, first) == HL_OK);
  EXPECT(hl_opencl_adopt_buffer(ctx, &memory, buffer) == HL_OK);
  EXPECT(hl_functor_create(&twice, "T& x", "x *= 2;") == HL_OK);
  const hl_view middle = {(float*)memory + 1, 2, 1, 3, HL_F32};
  EXPECT(hl_functor_apply(ctx, twice, &middle, 1, nullptr, 0) == HL_OK);
  EXPECT(hl_set_stream(ctx, second) == HL_OK);
  EXPECT(hl_functor_apply(ctx, twice, &middle, 1, nullptr, 0) == HL_OK);
  clEnqueueReadBuffer(second, buffer, CL_TRUE, 0, sizeof values, values, 0, nullptr, nullptr);
  EXPECT(values[0] == 1 && values[1] == 8 && values[2] == 3 && values[4] == 20);
  EXPECT(hl_use_own_stream(ctx) == HL_OK && hl_get_stream(ctx, &found) == HL_OK && found == first);
  EXPECT(hl_opencl_get_buffer(ctx, middle.data, &found, &offset) == HL_OK);
  EXPECT(found == buffer && offset == sizeof(float));

  EXPECT(hl_context_create(&own, "opencl:0") == HL_OK);
  REFUSED(hl_set_stream(own, first), "use hl_opencl_context_create");
  REFUSED(hl_opencl_adopt_buffer(own, &found, buffer), "in another cl_context");
  REFUSED(hl_fill(own, middle, 0), "in another cl_context");
  EXPECT(hl_wait_context(own, ctx) == HL_OK);
  if (unordered != nullptr) REFUSED(hl_set_stream(ctx, unordered), "out of order");
  REFUSED(hl_opencl_get_buffer(ctx, values, &found, &offset), "no OpenCL buffer");

  EXPECT(hl_free(ctx, memory) == HL_OK);
  REFUSED(hl_fill(ctx, middle, 0), "or freed");
  EXPECT(hl_opencl_adopt_buffer(ctx, &memory, unused) == HL_OK && references_to(unused) == 2);
  hl_context_destroy(ctx);
  EXPECT(references_to(unused) == 1);
  hl_context_destroy(own);
  hl_functor_destroy(twice);
  return 0;
}
