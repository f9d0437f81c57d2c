#include <hl_matrix.h>

#include <cstdio>

#include "serf.h"

template <class Call>
void report(const hl::Device& device, const char* name, Call call) {
  call();  // The first call loads the kernel.
  device.reset_profile();
  for (int i = 0; i < 10; ++i) call();
  hl_profile_row row{};
  size_t rows = 0;
  if (hl_profile_read(device.context(), &row, 1, &rows) != HL_OK) throw hl::Error(hl_last_error());
  std::printf("%-7s %-9s %7.1f GB/s\n", device.name().c_str(), name, row.bytes / row.seconds / 1e9);
}

void time_on(const hl::Device& device) {
  hl::Matrix<float> x(8192, 4096, device);
  hl::rand_normal(x, 1);
  hl::Matrix<float> dy = x;
  hl::Matrix<float> out = x;
  device.set_profiling(true);
  report(device, "copy", [&] { hl::copy(out, x); });
  report(device, "forward", [&] { hl::apply(hl::forward(Serf{}), out, x); });
  report(device, "backward", [&] { hl::apply(hl::backward(Serf{}), out, dy, x); });
}

int main() try {
  time_on(hl::Device("cpu"));
#ifdef __CUDACC__
  if (hl::gpu::available()) time_on(hl::Device("cuda"));
#endif
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
