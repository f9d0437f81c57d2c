// Trains a multi-layer perceptron on Fashion-MNIST, with hl's classes and no CUDA compiler.

#include <cinttypes>

#include "hl/examples/train/progress.h"
#include "hl/examples/train/trainer.h"
#include "hl/harness/program.h"

namespace train {
namespace {

struct EpochFigures {
  double loss;
  double step_us;
  uint64_t warm_allocations;  // After the first step.
};

template <class T>
EpochFigures run_epoch(const Settings& settings, const Dataset<T>& data, int epoch,
                       Trainer<T>& trainer, Progress& progress) {
  const hl::Device& device = data.images.device();
  // The initial weights took the start of the seed's stream.
  const hl::Vector<int> order = data.shuffled(settings.seed, static_cast<uint64_t>(epoch) << 32);
  const int64_t steps =
      std::min(order.size() / settings.batch, settings.max_steps - trainer.steps());
  trainer.set_rate(settings.rate * (settings.epochs + 1.0 - epoch) / settings.epochs);

  device.set_profiling(settings.profile);
  const auto start = std::chrono::steady_clock::now();
  uint64_t cold_allocations = 0;
  double loss = 0;
  for (int64_t done = 0, reported = 0; done < steps;) {
    trainer.step(data, order.as_column().row_range(done * settings.batch, settings.batch));
    if (++done == 1) cold_allocations = device.memory_stats().allocations;
    progress.show(epoch, done, steps);
    if (settings.report_every > 0 && trainer.steps() % settings.report_every == 0) {
      const double part = trainer.take_loss();
      loss += part;
      progress.print("step %" PRId64 ": loss %.9g\n", trainer.steps(),
                     part / static_cast<double>(done - std::exchange(reported, done)));
    }
  }
  loss += trainer.take_loss();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  device.set_profiling(false);
  return {loss / static_cast<double>(steps), time.count() / static_cast<double>(steps),
          device.memory_stats().allocations - cold_allocations};
}

template <class T>
void run_as(const Settings& settings, const Job& job) {
  const Dataset<T> data(settings, "train", job.device);
  const Dataset<T> test(settings, "t10k", job.device);
  require(settings.batch <= data.images.rows(), "--batch is ", settings.batch, ", but there are ",
          data.images.rows(), " training images");
  require(settings.batch >= job.size, "--batch is ", settings.batch, ", but there are ", job.size,
          " processes");
  Trainer<T> trainer(settings, job);
  Progress progress(job.rank);
  const hl_device_info info = job.device.info();
  progress.print("%" PRId64 " images; %d x %s, %s, %d %s\n", data.images.rows(), job.size,
                 info.name, info.description, info.processors,
                 info.gpu < 0 ? "threads" : "multiprocessors");

  std::optional<double> accuracy;
  for (int epoch = 0; epoch++ < settings.epochs && trainer.steps() < settings.max_steps;) {
    const EpochFigures figures = run_epoch(settings, data, epoch, trainer, progress);
    accuracy = trainer.accuracy(test);
    progress.print("epoch %d: loss %.4f, accuracy %.4f, %.1f us a step, %" PRIu64 " allocations\n",
                   epoch, figures.loss, *accuracy, figures.step_us, figures.warm_allocations);
  }
  if (settings.profile) progress.print("%s", job.device.profile_table().c_str());
  progress.print("test accuracy: %.4f\n", accuracy ? *accuracy : trainer.accuracy(test));
}

void run() {
  const Settings settings = read_settings();
  const Job job = join_job(settings);
  settings.bfloat16 ? run_as<hl::bfloat16>(settings, job) : run_as<float>(settings, job);
}

}  // namespace
}  // namespace train

int main(int argc, char** argv) {
  const int status = hl::harness::run_program(
      argc, argv, "trains a multi-layer perceptron on Fashion-MNIST", train::run);
  train::leave_job(status);
  return status;
}
