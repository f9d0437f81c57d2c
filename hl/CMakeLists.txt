find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(hwy 1.0 REQUIRED CONFIG)
find_path(HL_RANDOM123_INCLUDE_DIR Random123/philox.h DOC "Debian's librandom123-dev" REQUIRED)
find_path(HL_DLPACK_INCLUDE_DIR dlpack/dlpack.h DOC "Debian's libdlpack-dev" REQUIRED)
set(HL_CBLAS_LIBRARY libopenblas.so.0 CACHE STRING "The CBLAS library to load on first use")

add_library(hl SHARED)
add_library(hl::hl ALIAS hl)
# The slowest to compile come first.
hl_dual_sources(hl
  api/c/norm_backward_ops.cu
  api/c/spread_ops.cu
  api/c/extreme_ops.cu
  api/c/bias_ops.cu
  api/c/gated_ops.cu
  api/c/backward_ops.cu
  api/c/forward_ops.cu
  api/c/softmax_ops.cu
  api/c/norm_ops.cu
  api/c/cross_entropy_ops.cu
  api/c/batch_norm_ops.cu
  api/c/optimizer_ops.cu
  api/c/loss_ops.cu
  api/c/sum_ops.cu
  api/c/scaled_sum_ops.cu
  api/c/math_ops.cu
  api/c/arithmetic_ops.cu
  api/c/copy_ops.cu
  api/c/order_ops.cu
  api/c/group_ops.cu
  api/c/element_ops.cu
  api/c/run_ops.cu
  api/c/symdiag_ops.cu)
target_sources(hl PRIVATE
  api/c/activation_names.cpp
  api/c/array_ops.cpp
  api/c/block_ops.cpp
  api/c/contexts.cpp
  api/c/dlpack.cpp
  api/c/engine_ops.cpp
  api/c/functor_kinds.cpp
  api/c/gather_ops.cpp
  api/c/index_call.cpp
  api/c/layer_ops.cpp
  api/c/memory.cpp
  api/c/op_call.cpp
  api/c/opencl.cpp
  api/c/recordings.cpp
  api/c/status.cpp
  api/c/streams.cpp
  api/c/text_functors.cpp
  api/c/view_list.cpp
  api/classes/block_matrix.cpp
  api/classes/device.cpp
  api/classes/operand.cpp
  api/classes/ops.cpp
  api/classes/recording.cpp
  api/classes/storage.cpp
  api/classes/symdiag_matrix.cpp
  api/classes/text_functor.cpp
  core/bias_layout.cpp
  core/messages.cpp
  core/overlap.cpp
  core/piece.cpp
  core/product_layout.cpp
  core/row_map_layout.cpp
  cpu/apply.cpp
  cpu/blas.cpp
  cpu/column_reduce.cpp
  cpu/copy_list.cpp
  cpu/each_span.cpp
  cpu/gather.cpp
  cpu/product.cpp
  cpu/random.cpp
  cpu/reducer.cpp
  cpu/row_map.cpp
  cpu/row_map_stage.cpp
  cpu/row_map_tiles.cpp
  cpu/row_reduce.cpp
  cpu/row_scan.cpp
  cpu/row_sort.cpp
  cpu/sort.cpp
  cpu/stage.cpp
  cpu/symdiag.cpp
  cpu/top_k.cpp
  cpu/transpose.cpp
  cpu/whole_reduce.cpp
  cuda/apply.cpp
  cuda/reduce.cpp
  cuda/row_map_plan.cpp
  cuda/row_map_split.cpp
  ops/functor_text.cpp
  ops/text_call.cpp
  ops/text_source.cpp
  runtime/block_pool.cpp
  runtime/cgroup.cpp
  runtime/code_cache.cpp
  runtime/context.cpp
  runtime/cpu_backend.cpp
  runtime/fork_safe_mutex.cpp
  runtime/isa.cpp
  runtime/memory.cpp
  runtime/parallel.cpp
  runtime/profile.cpp
  runtime/recording.cpp
  runtime/scope.cpp
  runtime/scratch.cpp
  runtime/stream.cpp
  runtime/threads.cpp)
hl_shared_library(hl)
hl_host_options(hl PRIVATE -fno-semantic-interposition -fno-plt)
set_property(SOURCE api/c/status.cpp runtime/code_cache.cpp
  PROPERTY COMPILE_DEFINITIONS HL_VERSION="${PROJECT_VERSION}")
set_property(SOURCE cpu/blas.cpp PROPERTY COMPILE_DEFINITIONS HL_CBLAS_LIBRARY="${HL_CBLAS_LIBRARY}")
target_include_directories(hl SYSTEM PRIVATE "${HL_RANDOM123_INCLUDE_DIR}" "${HL_DLPACK_INCLUDE_DIR}")
target_link_libraries(hl PRIVATE OpenMP::OpenMP_CXX hwy::hwy_contrib ${CMAKE_DL_LIBS})
# libhl stays loaded: its threads and thread-local objects would outlive a dlclose().
target_link_options(hl PRIVATE LINKER:-z,nodelete)

if(HL_WITH_CUDA)
  target_sources(hl PRIVATE
    cuda/copy_list.cu
    cuda/each_span.cu
    cuda/gather.cu
    cuda/nvrtc.cpp
    cuda/product.cpp
    cuda/random.cu
    cuda/row_map.cu
    cuda/row_scan.cu
    cuda/row_sort.cu
    cuda/small_product.cu
    cuda/sort.cu
    cuda/symdiag.cu
    cuda/text_engine.cpp
    cuda/text_program.cpp
    cuda/top_k.cu
    cuda/transpose.cu
    cuda/upload.cu
    runtime/gpu_backend.cpp
    runtime/gpu_capture.cpp
    runtime/gpu_copy.cpp
    runtime/gpu_device.cpp
    runtime/gpu_driver.cpp
    runtime/gpu_pools.cpp
    runtime/gpu_workspace.cpp)
  hl_embed(hl embedded_cuda_files
    hl/core/choice.h
    hl/core/config.h
    hl/core/divisor.h
    hl/core/element.h
    hl/core/libm.h
    hl/core/math.h
    hl/core/math_float.h
    hl/core/role.h
    hl/core/traits.h
    hl/cuda/apply_kernel.cuh
    hl/cuda/column_reduce_kernel.cuh
    hl/cuda/kernel_args.h
    hl/cuda/operand_pack.cuh
    hl/cuda/overlap.cuh
    hl/cuda/pack.cuh
    hl/cuda/reduce_steps.cuh
    hl/cuda/row_reduce_kernel.cuh
    hl/cuda/text_prelude.cuh
    hl/cuda/text_std.cuh
    hl/cuda/tuning.h
    hl/cuda/user_code.cuh
    hl/ops/aggregation.h
    hl/ops/reduction.h)
  target_compile_definitions(hl PRIVATE HL_WITH_CUDA)
  set_property(SOURCE cuda/nvrtc.cpp cuda/product.cpp
    PROPERTY COMPILE_DEFINITIONS HL_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
  target_compile_options(hl PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all>)
  # Static, so that libhl loads where there is no CUDA at all.
  set_target_properties(hl PROPERTIES CUDA_RUNTIME_LIBRARY Static)
  target_link_libraries(hl PRIVATE CUDA::cudart_static)
else()
  target_sources(hl PRIVATE runtime/gpu_absent.cpp)
endif()

if(HL_WITH_OPENCL)
  target_sources(hl PRIVATE
    opencl/apply.cpp
    opencl/launch.cpp
    opencl/reduce.cpp
    opencl/text_program.cpp
    runtime/opencl_backend.cpp
    runtime/opencl_buffers.cpp
    runtime/opencl_copy.cpp
    runtime/opencl_device.cpp
    runtime/opencl_loader.cpp
    runtime/opencl_queue.cpp)
  hl_embed(hl embedded_opencl_files
    hl/core/math_float.h
    hl/opencl/apply.cl
    hl/opencl/cpu_math.cl
    hl/opencl/element.cl
    hl/opencl/math.cl
    hl/opencl/prelude.cl
    hl/opencl/reduce.cl)
  target_include_directories(hl SYSTEM PRIVATE "${HL_OPENCL_INCLUDE_DIR}")
else()
  target_sources(hl PRIVATE opencl/absent.cpp)
endif()

target_include_directories(hl PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>"
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_features(hl PUBLIC cxx_std_17)

# Without these the compiler leaves a user's functor scalar. None of them changes a value.
hl_host_options(hl PUBLIC ${hl_vector_flags})
target_compile_options(hl PUBLIC $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
