#pragma once

#include "hl/core/config.h"

namespace hl {

/// Where a view's memory is. `gpu` is a CUDA device.
enum class Place { cpu, gpu, opencl };

/// A row-major matrix that someone else owns: element (i, j) is data[i * ld + j].
template <class T>
struct View {
  T* data = nullptr;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t ld = 0;
  Place place = Place::cpu;

  /// The same matrix, read-only.
  template <class U, class = stl::enable_if_t<stl::is_same_v<U, const T>>>
  operator View<U>() const {
    return {data, rows, cols, ld, place};
  }
};

template <class T>
View<T> cpu_view(T* data, int64_t rows, int64_t cols, int64_t ld) {
  return {data, rows, cols, ld, Place::cpu};
}

template <class T>
View<T> cpu_view(T* data, int64_t rows, int64_t cols) {
  return cpu_view(data, rows, cols, cols);
}

template <class T>
View<T> gpu_view(T* data, int64_t rows, int64_t cols, int64_t ld) {
  return {data, rows, cols, ld, Place::gpu};
}

template <class T>
View<T> gpu_view(T* data, int64_t rows, int64_t cols) {
  return gpu_view(data, rows, cols, cols);
}

}  // namespace hl
