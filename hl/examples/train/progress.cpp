#include "hl/examples/train/progress.h"

#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <system_error>

namespace train {

Progress::Progress(int rank) : prints_(rank == 0), draws_(prints_ && isatty(STDERR_FILENO) != 0) {}

void Progress::print(const char* format, ...) {
  if (!prints_) return;
  clear_bar();
  va_list values;
  va_start(values, format);
  std::vprintf(format, values);
  va_end(values);
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "stdout");
}

void Progress::show(int epoch, int64_t done, int64_t steps) {
  if (!draws_ || std::chrono::steady_clock::now() < next_drawing_) return;
  next_drawing_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  constexpr int kWidth = 40;
  std::fprintf(stderr, "\repoch %d [%-*s] %3d%%", epoch, kWidth,
               std::string(done * kWidth / steps, '#').c_str(),
               static_cast<int>(done * 100 / steps));
  bar_is_shown_ = true;
}

void Progress::clear_bar() {
  if (bar_is_shown_) std::fputs("\r\033[K", stderr);
  bar_is_shown_ = false;
}

}  // namespace train
