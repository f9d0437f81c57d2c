find_package(GTest REQUIRED CONFIG)
find_package(OpenMP REQUIRED COMPONENTS CXX)
include(GoogleTest)

add_executable(hl_test cpu_runtime_test.cpp support.cpp)
hl_dual_sources(hl_test
  aggregate_test.cu
  apply_test.cu
  element_test.cu
  error_test.cu
  functor_test.cu
  huge_test.cu
  math_test.cu
  reduce_test.cu
  role_test.cu)
hl_own_target(hl_test)
target_link_libraries(hl_test PRIVATE hl_harness GTest::gmock_main OpenMP::OpenMP_CXX)
if(HL_WITH_CUDA)
  target_sources(hl_test PRIVATE gpu_runtime_test.cu)
endif()
gtest_discover_tests(hl_test NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)
