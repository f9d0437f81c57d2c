cmake_minimum_required(VERSION 3.22)
project(hl VERSION 0.1.0 DESCRIPTION "One scalar functor, at memory speed, on CPU and GPU"
        LANGUAGES CXX)

include(CheckLanguage)
include(GNUInstallDirs)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(NOT DEFINED HL_WITH_CUDA)
  check_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER)
  set(hl_nvcc_found ON)
endif()
option(HL_WITH_CUDA "Build the CUDA back end" ${hl_nvcc_found})
option(HL_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(HL_BUILD_PROGRAMS "Build hl_bench and the example" ${PROJECT_IS_TOP_LEVEL})
option(HL_WARNINGS_AS_ERRORS "Fail on warnings in hl's own targets" OFF)

include(cmake/Targets.cmake)

add_subdirectory(hl)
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
