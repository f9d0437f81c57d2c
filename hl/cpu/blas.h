// The CBLAS library, which is loaded on first use.
#pragma once

#include "hl/core/product_layout.h"

namespace hl::cpu {

/// One product of float or double matrices, on as many threads as the library chooses.
void blas_product(const detail::ProductLayout& product);

/// Holds the library to a number of threads until the end of the scope. OpenBLAS has one setting
/// for the whole process, so scopes that want different numbers take turns.
class BlasThreads {
 public:
  BlasThreads(const char* function, int count);
  ~BlasThreads();
  BlasThreads(const BlasThreads&) = delete;
  BlasThreads& operator=(const BlasThreads&) = delete;

 private:
  int callers_openmp_threads_;
};

}  // namespace hl::cpu
