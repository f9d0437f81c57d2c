// The libraries that hl's symmetric product is timed beside.
#pragma once

#include <hl_matrix.h>

#include "hl/harness/device.h"

namespace hl::bench {

/// Each sets y = a * x from its own copy of `a` with full blocks, and gives its microseconds.
template <class T>
double time_eigen(harness::Device& device, Matrix<T>& y, const SymdiagMatrix<T>& a,
                  const Matrix<T>& x);
template <class T>
double time_cusparse(harness::Device& device, Matrix<T>& y, const SymdiagMatrix<T>& a,
                     const Matrix<T>& x);

/// The microseconds of a plain read of `bytes`, a multiple of 256.
double time_cpu_read(harness::Device& device, const void* data, int64_t bytes);
double time_gpu_read(harness::Device& device, const void* data, int64_t bytes);

template <class T>
Matrix<T> full_blocks(const SymdiagMatrix<T>& a) {
  Matrix<T> blocks(a.values().rows() * a.block_side(), a.block_side(), a.device());
  symdiag_unpack(blocks, a.values());
  return blocks;
}

}  // namespace hl::bench
