# Each benchmark program is this library plus one implementation of find_op().
add_library(hl_bench_main OBJECT cell.cpp main.cpp ops.cpp)
hl_own_target(hl_bench_main)
target_link_libraries(hl_bench_main PUBLIC hl_harness gflags_static)

function(hl_bench_program name)
  add_executable(${name})
  hl_own_target(${name})
  target_link_libraries(${name} PRIVATE hl_bench_main)
endfunction()

hl_bench_program(hl_bench)
hl_dual_sources(hl_bench hl_ops.cu user_activations.cu)
install(TARGETS hl_bench)

# What libhl adds to a template, or to a bare call of a library.
add_executable(hl_bench_overhead)
hl_dual_sources(hl_bench_overhead overhead.cu)
hl_own_target(hl_bench_overhead)
target_compile_definitions(hl_bench_overhead PRIVATE HL_CBLAS_LIBRARY="${HL_CBLAS_LIBRARY}")
target_link_libraries(hl_bench_overhead PRIVATE hl_harness gflags_static ${CMAKE_DL_LIBS}
                      $<$<BOOL:${HL_WITH_CUDA}>:CUDA::cublas>)

# The peers are built on request, by scripts/compare.
add_custom_target(hl_bench_peers)
find_package(Eigen3 3.4 QUIET NO_MODULE)
if(Eigen3_FOUND)
  set(HL_EIGEN_ARCH native CACHE STRING "-march for the Eigen benchmark, which cannot dispatch")
  hl_bench_program(hl_bench_eigen)
  target_sources(hl_bench_eigen PRIVATE eigen_ops.cpp)
  # g++ 12 warns falsely inside the AVX-512 intrinsics that Eigen calls.
  set(eigen_options -O3 -march=${HL_EIGEN_ARCH} -Wno-maybe-uninitialized -Wno-uninitialized)
  target_compile_options(hl_bench_eigen PRIVATE ${eigen_options})
  target_link_libraries(hl_bench_eigen PRIVATE Eigen3::Eigen)

  find_package(OpenMP REQUIRED COMPONENTS CXX)
  add_executable(hl_bench_blocks blocks/cpu_peer.cpp blocks/main.cpp)
  hl_own_target(hl_bench_blocks)
  set_property(SOURCE blocks/cpu_peer.cpp PROPERTY COMPILE_OPTIONS ${eigen_options})
  target_link_libraries(hl_bench_blocks PRIVATE hl_harness gflags_static Eigen3::Eigen OpenMP::OpenMP_CXX)
  if(HL_WITH_CUDA)
    target_sources(hl_bench_blocks PRIVATE blocks/gpu_peer.cu)
    target_link_libraries(hl_bench_blocks PRIVATE CUDA::cusparse)
  endif()

  set_target_properties(hl_bench_eigen hl_bench_blocks PROPERTIES EXCLUDE_FROM_ALL ON)
  add_dependencies(hl_bench_peers hl_bench_eigen hl_bench_blocks)
endif()
if(HL_WITH_CUDA)
  hl_bench_program(hl_bench_cub)
  target_sources(hl_bench_cub PRIVATE cub_ops.cu)
  set_target_properties(hl_bench_cub PROPERTIES EXCLUDE_FROM_ALL ON)
  add_dependencies(hl_bench_peers hl_bench_cub)
endif()

add_executable(hl_bench_sort EXCLUDE_FROM_ALL)
hl_dual_sources(hl_bench_sort sort.cu)
hl_own_target(hl_bench_sort)
target_link_libraries(hl_bench_sort PRIVATE hl_harness gflags_static)

find_path(HL_BOOST_INCLUDE_DIR boost/compute.hpp DOC "Debian's libboost-dev")
find_package(OpenCL QUIET)
if(HL_BOOST_INCLUDE_DIR AND OpenCL_FOUND)
  add_executable(hl_bench_text EXCLUDE_FROM_ALL text/boost_peer.cpp)
  hl_dual_sources(hl_bench_text text/main.cu)
  hl_own_target(hl_bench_text)
  # GCC 16 warns falsely inside Boost.
  set_property(SOURCE text/boost_peer.cpp PROPERTY COMPILE_OPTIONS -Wno-array-bounds)
  target_include_directories(hl_bench_text SYSTEM PRIVATE "${HL_BOOST_INCLUDE_DIR}")
  target_link_libraries(hl_bench_text PRIVATE hl_harness gflags_static OpenCL::OpenCL)
endif()
