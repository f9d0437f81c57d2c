// Compiles a kernel once for each instruction set, in the caller's own file, and picks one.
// `flatten` inlines the functor into each copy, so no wide instruction reaches shared code.
#pragma once

#include "hl/cpu/lanes.h"
#include "hl/runtime/isa.h"

// g++ would otherwise copy the rest of a functor into each arm of a branch, all of which a vector
// then runs, and keep blocks of lanes in memory rather than registers. The wide kernel stays wide
// where the caller's -march prefers less.
#ifdef __clang__
#define HL_KERNEL __attribute__((flatten))
#define HL_FULL_AVX512 HL_AVX512 __attribute__((min_vector_width(512)))
#else
#define HL_KERNEL                                                                            \
  __attribute__((flatten,                                                                    \
                 optimize("tree-loop-vectorize", "vect-cost-model=cheap", "no-thread-jumps", \
                          "no-tree-loop-distribute-patterns", "peel-loops")))
#define HL_FULL_AVX512 __attribute__((target(HL_AVX512_FEATURES ",prefer-vector-width=512")))
#endif

namespace hl::cpu {

/// A kernel with its functor's type erased, so that the code that drives it is compiled only once.
template <class Tile>
using KernelFunction = void (*)(const void* functor, Tile& tile);

template <class Kernel, class Tile>
HL_KERNEL void run_baseline(const void* functor, Tile& tile) {
  Kernel::template run<Baseline>(functor, tile);
}

#ifdef __x86_64__
template <class Kernel, class Tile>
HL_AVX2 HL_KERNEL void run_avx2(const void* functor, Tile& tile) {
  Kernel::template run<Avx2>(functor, tile);
}

template <class Kernel, class Tile>
HL_FULL_AVX512 HL_KERNEL void run_avx512(const void* functor, Tile& tile) {
  Kernel::template run<Avx512>(functor, tile);
}
#endif

template <class Kernel, class Tile>
KernelFunction<Tile> kernel_for([[maybe_unused]] Isa set) {
#ifdef __x86_64__
  if (set == Isa::avx512) return run_avx512<Kernel, Tile>;
  if (set == Isa::avx2) return run_avx2<Kernel, Tile>;
#endif
  return run_baseline<Kernel, Tile>;
}

}  // namespace hl::cpu
