find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(hl SHARED
  core/messages.cpp
  core/overlap.cpp
  cpu/apply.cpp
  cpu/column_reduce.cpp
  cpu/reducer.cpp
  cpu/row_reduce.cpp
  cpu/stage.cpp
  cuda/apply.cpp
  cuda/reduce.cpp
  runtime/cgroup.cpp
  runtime/isa.cpp
  runtime/parallel.cpp
  runtime/scratch.cpp
  runtime/stream.cpp
  runtime/threads.cpp)
add_library(hl::hl ALIAS hl)
hl_own_target(hl)
set_target_properties(hl PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
# A parent project that names no build type would otherwise leave libhl unoptimised.
target_compile_options(hl PRIVATE $<$<CONFIG:>:-O2> -fno-semantic-interposition -fno-plt)
target_link_libraries(hl PRIVATE OpenMP::OpenMP_CXX)

if(HL_WITH_CUDA)
  target_sources(hl PRIVATE runtime/gpu_device.cpp runtime/gpu_workspace.cpp)
  # Static, so that libhl loads where there is no CUDA at all.
  target_link_libraries(hl PRIVATE CUDA::cudart_static)
else()
  target_sources(hl PRIVATE runtime/gpu_absent.cpp)
endif()

target_include_directories(hl PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>"
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_features(hl PUBLIC cxx_std_17)

# Without these the compiler leaves a user's functor scalar. None of them changes a value.
set(hl_vector_flags -fopenmp-simd -fno-math-errno -fno-trapping-math)
list(JOIN hl_vector_flags "$<COMMA>" hl_vector_flags_for_nvcc)
target_compile_options(hl PUBLIC
  "$<$<COMPILE_LANGUAGE:CXX>:${hl_vector_flags}>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;-Xcompiler=${hl_vector_flags_for_nvcc}>")
