cmake_minimum_required(VERSION 4.4)
project(serf CXX)

# Without nvcc, the same files serve the CPU.
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
else()
  set_source_files_properties(serf_test.cu serf_time.cu PROPERTIES LANGUAGE CXX)
endif()

find_package(hl REQUIRED)
find_package(GTest REQUIRED)

add_executable(serf_test serf_test.cu)
target_link_libraries(serf_test hl::parity GTest::gtest_main)

add_executable(serf_time serf_time.cu)
target_link_libraries(serf_time hl::hl)
