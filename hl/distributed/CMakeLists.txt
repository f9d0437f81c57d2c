# A library of its own, so that libhl needs no MPI. Its users link the MPI that they already call.
add_library(hl_distributed SHARED group.cpp mpi_transport.cpp nccl_transport.cpp)
add_library(hl::distributed ALIAS hl_distributed)
hl_shared_library(hl_distributed)
set_target_properties(hl_distributed PROPERTIES EXPORT_NAME distributed INSTALL_RPATH "$ORIGIN")
target_link_libraries(hl_distributed PUBLIC hl::hl PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})
