#include <hl_distributed.h>

#include <algorithm>
#include <thread>

#include "hl/examples/train/job.h"

namespace train {
namespace {

// The processes on one machine get a GPU each, or share its processors.
hl::Device device_of_rank(const Settings& settings) {
  MPI_Comm machine = MPI_COMM_NULL;
  int rank = 0;
  int size = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &rank);
  MPI_Comm_size(machine, &size);
  MPI_Comm_free(&machine);

  std::string name = settings.device;
  const char* chosen = std::getenv("HL_DEVICE");
  if (name == "auto" && chosen != nullptr && *chosen != '\0') name = chosen;
  const int gpus = hl_gpu_count();
  if (name == "auto") name = gpus >= size ? "cuda" : "cpu";
  // A launcher may show each process its own GPU alone.
  if (name == "cuda") name += ":" + std::to_string(gpus == 1 ? 0 : rank);
  const hl::Device device(name);
  const int share = std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / size, 1,
                               hl::cpu::threads());
  device.set_threads(settings.threads > 0 ? settings.threads : share);
  return device;
}

}  // namespace

Job join_job(const Settings& settings) {
  if (!started_by_launcher()) return job_of_one(settings);
  int threading = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
  const hl::Device device = device_of_rank(settings);
  const hl::Group group(device, MPI_COMM_WORLD);
  return {device, group.rank(), group.size(), [group](hl::Out x) { group.all_reduce(x); },
          [group](hl::Out x) { group.broadcast(x); }};
}

void leave_job(int status) {
  int joined = 0;
  MPI_Initialized(&joined);
  if (joined != 0) status == 0 ? MPI_Finalize() : MPI_Abort(MPI_COMM_WORLD, status);
}

}  // namespace train
