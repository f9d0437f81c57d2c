/* Shares queues and buffers between an OpenCL context of hl's and the caller's own OpenCL code.
 * C99; it needs no OpenCL header. hl_get_stream() and hl_set_stream() get and set the queue.
 *
 * A pointer on an OpenCL device stands for a place in a buffer. Offsets may be added to it, but the
 * host cannot follow it. */
#ifndef HL_OPENCL_H
#define HL_OPENCL_H

#include "hl.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* A context on the device of `queue`, an in-order cl_command_queue, which it retains and uses as
 * its own. */
hl_status hl_opencl_context_create(hl_context** out, void* queue);

/* Gives the cl_mem that `pointer` is in, and its offset there in bytes. The buffer is not retained,
 * and may be larger than what was allocated. */
hl_status hl_opencl_get_buffer(hl_context* ctx, const void* pointer, void** buffer, size_t* offset);

/* Gives a pointer to the start of `buffer`, a cl_mem of the context's cl_context. It is retained
 * until hl_free(). hl cannot see that two pointers overlap if they come from separate calls. */
hl_status hl_opencl_adopt_buffer(hl_context* ctx, void** out, void* buffer);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
