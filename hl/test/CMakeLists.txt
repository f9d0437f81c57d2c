find_package(GTest REQUIRED CONFIG)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_program(HL_QEMU qemu-x86_64)
include(GoogleTest)

# The speed of these matters less than their time to compile.
add_library(hl_test_of_libhl OBJECT
  batch_norm_test.cpp
  catalogue_test.cpp
  context_test.cpp
  cpu_runtime_test.cpp
  dlpack_test.cpp
  dropout_test.cpp
  element_list_test.cpp
  fused_test.cpp
  gather_test.cpp
  group_test.cpp
  layer_test.cpp
  loss_test.cpp
  memory_test.cpp
  opencl_test.cpp
  optimizer_test.cpp
  parity_fault_test.cpp
  plan_test.cpp
  product_test.cpp
  random_test.cpp
  row_ops_test.cpp
  run_test.cpp
  scan_test.cpp
  sort_test.cpp
  support.cpp
  symdiag_test.cpp
  table_error_test.cpp
  table_test.cpp
  text_aggregate_test.cpp
  text_apply_test.cpp
  text_language_test.cpp
  text_support.cpp
  top_k_test.cpp)
target_compile_options(hl_test_of_libhl PRIVATE -O1)
target_precompile_headers(hl_test_of_libhl PRIVATE <gmock/gmock.h> <random>)
hl_own_target(hl_test_of_libhl)
target_include_directories(hl_test_of_libhl SYSTEM PUBLIC "${HL_DLPACK_INCLUDE_DIR}")
target_link_libraries(hl_test_of_libhl PUBLIC hl_harness hl::parity GTest::gmock_main OpenMP::OpenMP_CXX)

add_executable(hl_test)
hl_dual_sources(hl_test
  activation_test.cu
  aggregate_test.cu
  apply_test.cu
  block_test.cu
  classes_test.cu
  element_test.cu
  error_test.cu
  functor_test.cu
  huge_test.cu
  iterator_test.cu
  math_test.cu
  parity_test.cu
  recording_test.cu
  reduce_test.cu
  role_test.cu
  row_map_test.cu)
hl_own_target(hl_test)
target_link_libraries(hl_test PRIVATE hl_test_of_libhl)
set(own_cache "HL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
gtest_discover_tests(hl_test NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                     PROPERTIES ENVIRONMENT "${own_cache}")

if(HL_WITH_CUDA)
  target_sources(hl_test PRIVATE gpu_context_test.cu gpu_runtime_test.cu text_nvrtc_test.cpp)

  add_executable(hl_nvrtc_test nvrtc_test.cpp)
  hl_own_target(hl_nvrtc_test)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_include_dir)
  target_compile_definitions(hl_nvrtc_test PRIVATE
    HL_SOURCE_DIR="${PROJECT_SOURCE_DIR}" HL_CUDA_INCLUDE_DIR="${cuda_include_dir}")
  target_link_libraries(hl_nvrtc_test PRIVATE GTest::gtest_main CUDA::nvrtc)
  add_test(NAME Nvrtc COMMAND hl_nvrtc_test)
  set(nvcc "${CMAKE_CUDA_COMPILER}")
endif()

if(HL_WITH_MPI)
  add_executable(hl_distributed_test distributed_test.cpp support.cpp)
  hl_own_target(hl_distributed_test)
  target_link_libraries(hl_distributed_test PRIVATE
    hl_harness hl::parity hl::distributed MPI::MPI_CXX GTest::gmock)
  if(HL_WITH_CUDA)
    target_link_libraries(hl_distributed_test PRIVATE CUDA::cudart_static)
  endif()
  set(mpirun "${MPIEXEC_EXECUTABLE}")
  # Open MPI's leave to run as root, as in a container, and with more ranks than processors.
  set(mpi_environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
      OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
  foreach(ranks 1 3)
    add_test(NAME Distributed.${ranks} COMMAND "${mpirun}" -n ${ranks} $<TARGET_FILE:hl_distributed_test>)
    set_tests_properties(Distributed.${ranks} PROPERTIES ENVIRONMENT "${mpi_environment}" TIMEOUT 600)
  endforeach()
endif()

# Processors without AVX, and without AVX-512.
if(HL_QEMU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(quick "*Functor.*:*Element.*:*Aggregate.UsersOwn*:*Reduce.Fixed*:*Apply.ResultDoesNot*-*/gpu")
  foreach(processor Nehalem Haswell)
    add_test(NAME Qemu.${processor} COMMAND
      "${HL_QEMU}" -cpu ${processor} $<TARGET_FILE:hl_test> --gtest_brief=1 "--gtest_filter=${quick}")
  endforeach()
endif()

# The rest use hl as installed.
set(prefix "${CMAKE_CURRENT_BINARY_DIR}/prefix")
add_test(NAME Install COMMAND "${CMAKE_COMMAND}" --install "${PROJECT_BINARY_DIR}" --prefix "${prefix}")
set_tests_properties(Install PROPERTIES FIXTURES_SETUP installed)
foreach(suite bench c compiler ctypes docs example guide package pytorch text train)
  add_test(NAME Installed.${suite} COMMAND Python3::Interpreter -B -m unittest -v ${suite}_test
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/installed")
  set_tests_properties(Installed.${suite} PROPERTIES FIXTURES_REQUIRED installed ENVIRONMENT
    "HL_PREFIX=${prefix};HL_EXAMPLE=$<TARGET_FILE:hl_fashion_mnist>;HL_CXX=${CMAKE_CXX_COMPILER};HL_NVCC=${nvcc};HL_MPIRUN=${mpirun};${own_cache};${mpi_environment}")
endforeach()
# These use every core. Beside another test, OpenMP's waiting threads make training many times slower.
set_tests_properties(Installed.package Installed.train PROPERTIES RUN_SERIAL ON)
