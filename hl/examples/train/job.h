#pragma once

#include <cstdlib>
#include <functional>

#include "hl/examples/train/settings.h"

namespace train {

/// This process, among those that train together.
struct Job {
  hl::Device device;
  int rank = 0;
  int size = 1;
  /// Replaces a matrix by its sum over the processes.
  std::function<void(hl::Out)> sum = [](hl::Out /*own*/) {};
  /// Replaces a matrix by the first process's.
  std::function<void(hl::Out)> broadcast = [](hl::Out /*own*/) {};
};

/// Whether mpirun or srun started this process. Otherwise MPI would start a daemon of its own.
inline bool started_by_launcher() {
  return std::getenv("PMIX_RANK") != nullptr || std::getenv("PMI_RANK") != nullptr;
}

inline Job job_of_one(const Settings& settings) {
  const hl::Device device(settings.device);
  device.set_threads(settings.threads);
  return {device};
}

Job join_job(const Settings& settings);

/// A status other than 0 ends the other processes too.
void leave_job(int status);

}  // namespace train
