#pragma once

#include <chrono>
#include <string>

namespace train {

/// Prints lines on stdout and, if stderr is a terminal, a bar there. Only rank 0 does either.
class Progress {
 public:
  explicit Progress(int rank);
  ~Progress() { clear_bar(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  __attribute__((format(printf, 2, 3))) void print(const char* format, ...);
  void show(int epoch, int64_t done, int64_t steps);

 private:
  void clear_bar();

  bool prints_;
  bool draws_;
  bool bar_is_shown_ = false;
  std::chrono::steady_clock::time_point next_drawing_;
};

}  // namespace train
