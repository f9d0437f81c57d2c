// Runs a scalar functor over matrices, on the CPU or the GPU. Any C++17 compiler accepts this file.
#pragma once

#include "hl_cpu_matrix_kernel.cuh"
#include "hl_gpu_matrix_kernel.cuh"

// The functions below run on the device where their views are. Under nvcc they compile the functors
// for both devices; under another compiler they refuse views on the GPU.

namespace hl {
namespace detail {
inline namespace HL_COMPILER_NAMESPACE {

/// Calls run(engine) with the engine of the views' device.
template <class Run, class... T>
void on_device_of(const char* function, Run run, const View<T>&... views) {
  if (((views.place == Place::cpu) && ...)) {
    run(cpu::Engine{});
  } else if (((views.place == Place::gpu) && ...)) {
#ifdef __CUDACC__
    run(gpu::Engine{});
#else
    fail(function, "the views are on the GPU, so the calling file must be compiled by nvcc");
#endif
  } else {
    const Place places[] = {views.place...};
    fail_places(function, places, sizeof...(T));
  }
}

template <Axis kAxis, class Agg, class Op, class Saver, class... T>
void reduce(const char* function, Agg& agg, Op& op, Saver& saver, const View<T>&... views) {
  const auto run = [&](auto engine) {
    reduce_views<decltype(engine), kAxis>(function, kViewNames[0], kViewNames + 1, agg, op, saver,
                                          views...);
  };
  on_device_of(function, run, views...);
}

}  // namespace HL_COMPILER_NAMESPACE
}  // namespace detail

inline namespace HL_COMPILER_NAMESPACE {

/// op(views[i,j]...) for each element. A view with one row or one column is broadcast, and element
/// types may differ.
template <class Op, class... T>
void apply(Op op, const View<T>&... views) {
  const auto run = [&](auto engine) {
    detail::apply_views<decltype(engine)>("hl::apply", detail::kViewNames, op,
                                          std::make_integer_sequence<int, sizeof...(T)>{},
                                          views...);
  };
  detail::on_device_of("hl::apply", run, views...);
}

/// dst[i,0] = saver(dst[i,0], agg over j of op(inputs[i,j]...)), for one input or two.
template <class Agg, class Op, class Saver, class Dst, class... T>
void reduce_rows(Agg agg, Op op, Saver saver, const View<Dst>& dst, const View<T>&... inputs) {
  detail::reduce<detail::Axis::row>("hl::reduce_rows", agg, op, saver, dst, inputs...);
}

/// dst[0,j] = saver(dst[0,j], agg over i of op(inputs[i,j]...)), for one input or two.
template <class Agg, class Op, class Saver, class Dst, class... T>
void reduce_columns(Agg agg, Op op, Saver saver, const View<Dst>& dst, const View<T>&... inputs) {
  detail::reduce<detail::Axis::column>("hl::reduce_columns", agg, op, saver, dst, inputs...);
}

/// dst[0,0] = saver(dst[0,0], agg over i and j of op(inputs[i,j]...)), for one input or two. An
/// element's index is i * cols + j.
template <class Agg, class Op, class Saver, class Dst, class... T>
void reduce_all(Agg agg, Op op, Saver saver, const View<Dst>& dst, const View<T>&... inputs) {
  detail::reduce<detail::Axis::whole>("hl::reduce_all", agg, op, saver, dst, inputs...);
}

}  // namespace HL_COMPILER_NAMESPACE
}  // namespace hl
