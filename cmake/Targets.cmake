# Settings for hl's own targets. Users' targets get only what hl::hl carries.

set(hl_vector_flags -fopenmp-simd -fno-math-errno -fno-trapping-math)

# Options for the C++ compiler, through nvcc too.
function(hl_host_options target scope)
  list(JOIN ARGN "$<COMMA>" for_nvcc)
  target_compile_options(${target} ${scope}
    "$<$<COMPILE_LANGUAGE:CXX>:${ARGN}>" "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${for_nvcc}>")
endfunction()

function(hl_own_target target)
  hl_host_options(${target} PRIVATE -Wall -Wextra)
  if(HL_WARNINGS_AS_ERRORS)
    hl_host_options(${target} PRIVATE -Werror)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
  endif()
  # nvcc has nothing newer than C++20. The headers that users include keep to C++17.
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 23 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF
    CUDA_STANDARD 20 CUDA_STANDARD_REQUIRED ON)
endfunction()

function(hl_shared_library target)
  hl_own_target(${target})
  set(exports "${PROJECT_SOURCE_DIR}/hl/exports.map")
  set_target_properties(${target} PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    CXX_VISIBILITY_PRESET hidden
    CUDA_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    LINK_DEPENDS "${exports}"
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
  # A parent project that names no build type would otherwise leave it unoptimised.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${exports}")
endfunction()

macro(hl_prepare_compilers)
  if(HL_WITH_CUDA)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      # Machine code for Hopper; any other card from sm_75 on compiles the PTX when it loads it.
      set(CMAKE_CUDA_ARCHITECTURES "75-virtual;90" CACHE STRING "CUDA architectures")
    endif()
    if(NOT DEFINED CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
      set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
    endif()
    enable_language(CUDA)
  endif()
  # -O2 is what hl promises its speed at.
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  string(REPLACE "-O3" "-O2" CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")
endmacro()

macro(hl_prepare_programs)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
  file(RELATIVE_PATH hl_bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set(CMAKE_INSTALL_RPATH "$ORIGIN/${hl_bin_to_lib}")
  # Static, so that the programs also run on a machine without gflags.
  find_package(gflags REQUIRED COMPONENTS static)
endmacro()

# Adds .cu sources that serve both devices. Without CUDA they are compiled as C++, for the CPU.
function(hl_dual_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  if(NOT HL_WITH_CUDA)
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
  endif()
endfunction()

# Builds the text of files into the target, as hl::detail::<name>(). Paths are from the project's root.
function(hl_embed target name)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  set(script "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake")
  list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/" OUTPUT_VARIABLE files)
  add_custom_command(OUTPUT "${output}" DEPENDS ${files} "${script}" VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${output}" "-DNAME=${name}" "-DROOT=${PROJECT_SOURCE_DIR}"
            "-DFILES=${ARGN}" -P "${script}")
  target_sources(${target} PRIVATE "${output}")
endfunction()
