include(CMakePackageConfigHelpers)

set(hl_package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/hl")

install(TARGETS hl hl_parity EXPORT hlTargets)
if(HL_WITH_MPI)
  install(TARGETS hl_distributed EXPORT hlTargets)
  install(FILES hl/distributed/group_class.h DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/hl/distributed")
endif()
install(DIRECTORY hl/include/ TYPE INCLUDE)
install(DIRECTORY hl/api hl/core hl/cpu hl/cuda hl/ops hl/parity hl/runtime
        DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/hl"
        FILES_MATCHING PATTERN "*.h" PATTERN "*.cuh" PATTERN "*.inc" PATTERN c EXCLUDE)

# libhl's dependencies are private, so the exported targets are the whole package.
install(EXPORT hlTargets NAMESPACE hl:: FILE hlConfig.cmake DESTINATION "${hl_package_dir}")
write_basic_package_version_file(hlConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/hlConfigVersion.cmake" DESTINATION "${hl_package_dir}")

# Paths are relative to the file, so that the prefix can be chosen on installing, or moved.
file(RELATIVE_PATH hl_pkgconfig_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
file(RELATIVE_PATH hl_prefix_to_include "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(JOIN hl_vector_flags " " hl_functor_flags)
configure_file(cmake/hl.pc.in hl.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/hl.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
