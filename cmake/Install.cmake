include(CMakePackageConfigHelpers)

set(hl_package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/hl")

install(TARGETS hl EXPORT hlTargets)
install(DIRECTORY hl/include/ TYPE INCLUDE)
install(DIRECTORY hl/api hl/core hl/cpu hl/cuda hl/ops hl/runtime
        DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/hl"
        FILES_MATCHING PATTERN "*.h" PATTERN "*.cuh" PATTERN "*.inc")

# libhl's dependencies are private, so the exported target is the whole package.
install(EXPORT hlTargets NAMESPACE hl:: FILE hlConfig.cmake DESTINATION "${hl_package_dir}")
write_basic_package_version_file(hlConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/hlConfigVersion.cmake" DESTINATION "${hl_package_dir}")
