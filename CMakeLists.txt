cmake_minimum_required(VERSION 3.22)
project(hl VERSION 0.1.0 DESCRIPTION "One scalar functor, at memory speed, on CPU and GPU"
        LANGUAGES CXX)

include(GNUInstallDirs)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(hl_oldest_cuda 12.5)
if(NOT DEFINED HL_WITH_CUDA)
  find_package(CUDAToolkit ${hl_oldest_cuda} QUIET)
endif()
option(HL_WITH_CUDA "Build the CUDA back end" ${CUDAToolkit_FOUND})
option(HL_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(HL_BUILD_PROGRAMS "Build hl_bench and the example" ${PROJECT_IS_TOP_LEVEL})
option(HL_WARNINGS_AS_ERRORS "Fail on warnings in hl's own targets" OFF)

if(HL_WITH_CUDA)
  find_package(CUDAToolkit ${hl_oldest_cuda} REQUIRED)
  message(STATUS "hl: building with CUDA ${CUDAToolkit_VERSION}")
else()
  message(STATUS "hl: building without CUDA")
endif()

include(cmake/Targets.cmake)

hl_prepare_compilers()
add_subdirectory(hl)
add_subdirectory(hl/parity)
include(cmake/Install.cmake)

if(HL_BUILD_PROGRAMS OR HL_BUILD_TESTS)
  hl_prepare_programs()
  add_subdirectory(hl/harness)
  add_subdirectory(hl/bench)
  add_subdirectory(hl/examples)
endif()
if(HL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(hl/test)
endif()
