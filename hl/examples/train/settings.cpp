#include "hl/examples/train/settings.h"

#include <gflags/gflags.h>

#include <charconv>
#include <cmath>

DEFINE_string(device, "auto", "auto, cpu, cuda or cuda:N");
DEFINE_int32(threads, 0, "CPU threads for each process; 0 shares out the machine's");
DEFINE_string(data_dir, "/usr/share/datasets/fashion-mnist", "the folder of the four IDX files");
DEFINE_string(layers, "784-512-256-10", "the widths, from an image's pixels to the classes");
DEFINE_string(activation, "mish", "of the hidden layers: any in hl's catalogue");
DEFINE_string(optimizer, "sgd", "sgd, with momentum 0.9; adam; or adamw");
DEFINE_double(rate, 0, "the first epoch's learning rate; 0 means 0.05 for sgd, else 0.001");
DEFINE_string(dtype, "float32", "float32, or bfloat16 with float32 weights");
DEFINE_int32(batch, 128, "images a step, over all processes");
DEFINE_int32(epochs, 5, "passes over the training images");
DEFINE_int64(max_steps, 0, "stop after this many steps; 0 sets no limit");
DEFINE_uint64(seed, 1, "of the initial weights and the images' order");
DEFINE_bool(replay, true, "record each epoch's first step, and replay it for the others");
DEFINE_int32(report_every, 0, "also print the loss after this many steps; 0 never does");
DEFINE_bool(profile, false, "print each op's time in the steps; this turns --replay off");

namespace train {
namespace {

std::vector<int> parse_layers(const std::string& text) {
  constexpr int kMaxWidth = 1 << 24;
  std::vector<int> widths;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); widths.empty() || next++ != end;) {
    next = std::from_chars(next, end, widths.emplace_back()).ptr;
    require(widths.back() >= 1 && widths.back() <= kMaxWidth &&
                (next == end || *next == '-' || *next == ','),
            "--layers is \"", text, "\"; it must be widths from 1 to ", kMaxWidth,
            ", such as 784-512-10");
  }
  require(widths.size() >= 2, "--layers is \"", text, "\"; it needs at least two widths");
  return widths;
}

template <class Number>
Number at_least(int least, const char* name, Number value) {
  require(value >= least && std::isfinite(value), "--", name, " is ", value,
          "; it must be finite, and ", least, " or more");
  return value;
}

}  // namespace

Settings read_settings() {
  const bool sgd = FLAGS_optimizer == "sgd";
  require(sgd || FLAGS_optimizer == "adam" || FLAGS_optimizer == "adamw", "--optimizer is \"",
          FLAGS_optimizer, "\"; it must be sgd, adam or adamw");
  require(FLAGS_dtype == "float32" || FLAGS_dtype == "bfloat16", "--dtype is \"", FLAGS_dtype,
          "\"; it must be float32 or bfloat16");
  require(FLAGS_threads <= 1024, "--threads is ", FLAGS_threads, "; it must be at most 1024");
  const double usual_rate = sgd ? 0.05 : 0.001;
  return {FLAGS_device,
          at_least(0, "threads", FLAGS_threads),
          FLAGS_data_dir,
          parse_layers(FLAGS_layers),
          hl::activation_named(FLAGS_activation),
          FLAGS_optimizer,
          at_least(0, "rate", FLAGS_rate) > 0 ? FLAGS_rate : usual_rate,
          FLAGS_dtype == "bfloat16",
          at_least(1, "batch", FLAGS_batch),
          at_least(0, "epochs", FLAGS_epochs),
          at_least(0, "max_steps", FLAGS_max_steps) > 0 ? FLAGS_max_steps : INT64_MAX,
          FLAGS_seed,
          FLAGS_replay && !FLAGS_profile,
          at_least(0, "report_every", FLAGS_report_every),
          FLAGS_profile};
}

}  // namespace train
