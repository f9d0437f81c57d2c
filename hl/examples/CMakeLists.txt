find_package(ZLIB REQUIRED)

add_library(hl_idx STATIC idx.cpp)
hl_own_target(hl_idx)
target_link_libraries(hl_idx PUBLIC hl::hl PRIVATE ZLIB::ZLIB)

add_executable(hl_fashion_mnist)
hl_dual_sources(hl_fashion_mnist fashion_mnist.cu)
hl_own_target(hl_fashion_mnist)
target_link_libraries(hl_fashion_mnist PRIVATE hl_harness hl_idx gflags_static)
