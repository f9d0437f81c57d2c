# Memory and timing on either device, for hl's own programs and tests.
add_library(hl_harness STATIC cpu_device.cpp device.cpp opencl_device.cpp table_ops.cpp)
hl_own_target(hl_harness)
target_link_libraries(hl_harness PUBLIC hl::hl)
if(HL_WITH_CUDA)
  target_sources(hl_harness PRIVATE gpu_device.cu)
  target_compile_definitions(hl_harness PUBLIC HL_WITH_CUDA)
endif()
