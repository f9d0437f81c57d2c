# It does not link GoogleTest, so that users bring the one that they already have.
add_library(hl_parity STATIC
  checks.cpp
  domain.cpp
  expectation.cpp
  finite_differences.cpp
  format.cpp
  inspection.cpp
  layout.cpp
  random.cpp
  suite.cpp
  trial.cpp)
add_library(hl::parity ALIAS hl_parity)
hl_own_target(hl_parity)
set_target_properties(hl_parity PROPERTIES EXPORT_NAME parity POSITION_INDEPENDENT_CODE ON)
target_compile_options(hl_parity PRIVATE $<$<CONFIG:>:-O2>)
target_link_libraries(hl_parity PUBLIC hl::hl)
