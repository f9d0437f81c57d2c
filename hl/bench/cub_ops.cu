// The benchmark's GPU ops in CUB, for float32 and bfloat16 with packed outputs. CUB is given plain
// pointers where the layout allows, and iterators that compute addresses elsewhere.

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_transform.cuh>
#include <map>

#include "hl/bench/formulas.h"
#include "hl/bench/ops.h"
#include "hl/harness/cuda_handles.h"

namespace hl::bench {
namespace {

// Element k of a matrix, in row-major order. Swapping the steps reads it in column-major order.
template <class T>
struct Element {
  const T* data;
  unsigned cols;
  int64_t row_step;
  int64_t col_step;

  HL_HOST_DEVICE float operator()(unsigned k) const {
    return data[k / cols * row_step + k % cols * col_step];
  }
};

template <class T>
struct Product {
  const T* x;
  const T* y;

  HL_HOST_DEVICE float operator()(unsigned k) const { return x[k] * y[k]; }
};

struct Offset {
  int first;
  int step;

  HL_HOST_DEVICE int operator()(unsigned k) const { return first + static_cast<int>(k) * step; }
};

// Turns an apply functor into a function that returns its output.
template <class T, class F>
struct Returning {
  template <class... Input>
  HL_HOST_DEVICE T operator()(Input... inputs) const {
    float out = 0;
    F{}(out, static_cast<float>(inputs)...);
    return out;
  }
};

template <class F>
auto tabulate(F f) {
  return thrust::make_transform_iterator(thrust::make_counting_iterator(0U), f);
}

template <class T>
struct Ops {
  static const T* typed(const void* data) { return static_cast<const T*>(data); }

  static Element<T> matrix(const void* data, const Operands& o, int64_t row_step) {
    return {typed(data), static_cast<unsigned>(o.cols), row_step, 1};
  }

  static int count(const Operands& o) {
    if (int64_t{o.rows} * o.ld > INT_MAX)
      throw Error("the CUB benchmark takes under 2^31 elements");
    return o.rows * o.cols;
  }

  template <class F, class... Iterator>
  static void transform(const Operands& o, Iterator... inputs) {
    if (o.out_ld != o.cols) throw Error("the CUB benchmark takes packed outputs");
    HL_CHECK_CUDA(cub::DeviceTransform::Transform(::cuda::std::make_tuple(inputs...),
                                                  static_cast<T*>(o.out), count(o),
                                                  Returning<T, F>{}, gpu::stream()));
  }

  template <class Iterator>
  static void sum_segments(const Operands& o, Iterator values, int segments, int length, int step) {
    count(o);
    const auto begins = tabulate(Offset{0, step});
    const auto ends = tabulate(Offset{length, step});
    // This algorithm uses no temporary storage, but takes a null pointer as a query for its size.
    size_t bytes = 1;
    HL_CHECK_CUDA(cub::DeviceSegmentedReduce::Reduce(
        o.out, bytes, values, static_cast<T*>(o.out), segments, begins, ends,
        ::cuda::std::plus<float>{}, 0.0F, gpu::stream()));
  }

  static void sigmoid(const Operands& o) {
    if (o.ld == o.cols) return transform<binary::sigmoid>(o, typed(o.x));
    transform<binary::sigmoid>(o, tabulate(matrix(o.x, o, o.ld)));
  }

  static void bias_add(const Operands& o) {
    const auto bias = tabulate(matrix(o.y, o, 0));
    if (o.ld == o.cols) return transform<ternary::add>(o, typed(o.x), bias);
    transform<ternary::add>(o, tabulate(matrix(o.x, o, o.ld)), bias);
  }

  static void custom(const Operands& o) {
    if (o.ld == o.cols) return transform<Custom>(o, typed(o.x), typed(o.y));
    transform<Custom>(o, tabulate(matrix(o.x, o, o.ld)), tabulate(matrix(o.y, o, o.ld)));
  }

  static void row_sum(const Operands& o) { sum_segments(o, typed(o.x), o.rows, o.cols, o.ld); }

  static void row_dot(const Operands& o) {
    sum_segments(o, tabulate(Product<T>{typed(o.x), typed(o.y)}), o.rows, o.cols, o.ld);
  }

  static void col_sum(const Operands& o) {
    const Element<T> transposed{typed(o.x), static_cast<unsigned>(o.rows), 1, o.ld};
    sum_segments(o, tabulate(transposed), o.cols, o.rows, o.rows);
  }

  static Run find(const std::string& name) {
    std::map<std::string, Run> runs = {{"sigmoid", sigmoid}, {"bias_add", bias_add},
                                       {"custom", custom},   {"row_sum", row_sum},
                                       {"row_dot", row_dot}, {"col_sum", col_sum}};
    return runs[name];
  }
};

}  // namespace

Run find_op(const std::string& name, hl_dtype dtype, Place place) {
  if (place != Place::gpu) return nullptr;
  if (dtype == HL_BF16) return Ops<bfloat16>::find(name);
  return dtype == HL_F32 ? Ops<float>::find(name) : nullptr;
}

bool times_libhl() { return false; }

}  // namespace hl::bench
