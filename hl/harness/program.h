#pragma once

#include <gflags/gflags.h>

#include <cstdio>
#include <stdexcept>
#include <string>

namespace hl::harness {

/// Parses the flags and runs `body`. A failure becomes one line on stderr, and status 1.
inline int run_program(int argc, char** argv, const char* purpose, void (*body)()) {
  try {
    gflags::SetUsageMessage(purpose);
    gflags::ParseCommandLineFlags(&argc, &argv, true);
    if (argc > 1) {
      throw std::invalid_argument(std::string("unexpected argument \"") + argv[1] +
                                  "\"; see --help");
    }
    body();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", gflags::ProgramInvocationShortName(), error.what());
    return 1;
  }
}

}  // namespace hl::harness
