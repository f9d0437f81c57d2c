// For a build without MPI.

#include "hl/examples/train/job.h"

namespace train {

Job join_job(const Settings& settings) {
  require(!started_by_launcher(), "this hl_train was built without MPI (HL_WITH_MPI=OFF)");
  return job_of_one(settings);
}

void leave_job(int /*status*/) {}

}  // namespace train
