/* The C types that hl.h shares with the layers below it. C99. */
#ifndef HL_CORE_C_TYPES_H
#define HL_CORE_C_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* The structs have tags: in C++20, nvcc 13.0 crashes on a std::vector of one without. */

/* NOLINTBEGIN(modernize-use-using) */

/* After a failure, hl_last_error() names the function, the argument and its value. */
typedef enum {
  HL_OK = 0,
  HL_ERROR_ARGUMENT = 1,      /* The call was refused, and nothing was written. */
  HL_ERROR_UNSUPPORTED = 2,   /* The op lacks that type or device, or a library is missing. */
  HL_ERROR_NO_DEVICE = 3,     /* There is no such device, no driver, or none in this libhl. */
  HL_ERROR_OUT_OF_MEMORY = 4, /* The context goes on working. */
  HL_ERROR_DEVICE = 5,        /* CUDA, OpenCL or one of their libraries failed. */
  HL_ERROR_COMPILE = 6        /* A functor's text did not compile, and nothing was written. */
} hl_status;

typedef enum { HL_F32 = 0, HL_F64 = 1, HL_F16 = 2, HL_BF16 = 3, HL_I32 = 4 } hl_dtype;

/* A row-major matrix that someone else owns: element (i, j) is data[i * ld + j]. */
typedef struct hl_view {
  void* data;
  int64_t rows, cols, ld;
  hl_dtype dtype;
} hl_view;

typedef enum {
  HL_ACTIVATION_LINEAR = 0,
  HL_ACTIVATION_RELU = 1,
  HL_ACTIVATION_BOUNDED_RELU = 2,
  HL_ACTIVATION_LEAKY_RELU = 3,
  HL_ACTIVATION_ELU = 4,
  HL_ACTIVATION_SELU = 5,
  HL_ACTIVATION_SIGMOID = 6,
  HL_ACTIVATION_HARD_SIGMOID = 7,
  HL_ACTIVATION_TANH = 8,
  HL_ACTIVATION_SCALED_TANH = 9,
  HL_ACTIVATION_SOFTPLUS = 10,
  HL_ACTIVATION_SOFTSIGN = 11,
  HL_ACTIVATION_GELU = 12,
  HL_ACTIVATION_GELU_TANH = 13,
  HL_ACTIVATION_SILU = 14,
  HL_ACTIVATION_MISH = 15,
  HL_ACTIVATION_HARD_SWISH = 16,
  HL_ACTIVATION_ABS = 17,
  HL_ACTIVATION_SQUARE = 18,
  HL_ACTIVATION_EXP = 19,
  HL_ACTIVATION_LOG = 20,
  HL_ACTIVATION_SQRT = 21
} hl_activation_kind;

/* An activation, with the parameters that its own function takes, in order. Others are ignored. */
typedef struct hl_activation {
  hl_activation_kind kind;
  double alpha, beta;
} hl_activation;

typedef struct hl_context hl_context;
typedef struct hl_event hl_event;
typedef struct hl_functor hl_functor;
typedef struct hl_recording hl_recording;

typedef struct hl_device_info {
  char name[16];         /* "cpu", or such as "cuda:0". */
  char description[256]; /* The GPU's model, or the CPU's instruction set. */
  int gpu;               /* CUDA's number for the GPU; -1 for any other device. */
  int processors;        /* Multiprocessors, or the threads that the context uses. */
  int capability;        /* CUDA's compute capability, such as 90; else 0. */
  size_t total_bytes;
  size_t free_bytes; /* With OpenCL, what this context has not reserved. */
} hl_device_info;

typedef enum {
  HL_MEMORY_DEVICE = 0, /* For the context's ops. */
  HL_MEMORY_PINNED = 1  /* Host memory that a GPU copies to and from at full speed. */
} hl_memory_kind;

typedef struct hl_memory_stats {
  size_t blocks;         /* Allocated through this context and not yet freed, */
  size_t bytes;          /* their total size, */
  size_t peak_bytes;     /* and the most that it has been. */
  size_t reserved_bytes; /* What the pool holds, in use or not. A GPU's contexts share one pool. */
  uint64_t allocations;  /* Since the context was created. */
} hl_memory_stats;

/* `stream` is the context's cudaStream_t, or null without CUDA. allocate() returns null for lack of
 * memory, else a block aligned to 16 bytes or more. Work on `stream` may still use a block when it
 * is released. */
typedef struct hl_allocator {
  void* (*allocate)(void* user, size_t bytes, void* stream);
  void (*release)(void* user, void* block, size_t bytes, void* stream);
  void* user;
} hl_allocator;

typedef struct hl_profile_row {
  const char* name; /* Such as "hl_add". Valid while the library that named it is loaded. */
  uint64_t calls;
  double seconds;
  double bytes; /* Of all operands, each counted once a call. */
} hl_profile_row;

/* NOLINTEND(modernize-use-using) */

#endif
