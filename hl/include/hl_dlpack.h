/* Views to and from DLPack tensors, with no copy. C99; needs DLPack's header, 0.6 or later.
 * Neither direction waits: use one stream on both sides, or synchronise. */
#ifndef HL_DLPACK_H
#define HL_DLPACK_H

#include <dlpack/dlpack.h>

#include "hl.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The tensor must be on the context's device, and stays its owner's. Its last dimension gives the
 * columns and must have stride 1; the others together give the rows, and must be evenly spaced. */
hl_status hl_view_from_dlpack(hl_context* ctx, hl_view* out, const DLTensor* tensor);

/* A two-dimensional tensor. Its deleter calls release(owner), unless `release` is null. */
hl_status hl_view_to_dlpack(hl_context* ctx, DLManagedTensor** out, hl_view view,
                            void (*release)(void* owner), void* owner);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#if defined(__cplusplus) && __cplusplus >= 201703L
extern "C++" {
#include "hl/api/classes/dlpack.h"
}
#endif

#endif
