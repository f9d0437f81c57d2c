// Times ops beside a plain copy of the same bytes.

#include <gflags/gflags.h>

#include <algorithm>
#include <cstdio>
#include <sstream>

#include "hl/api/classes/ops.h"
#include "hl/bench/cell.h"
#include "hl/harness/program.h"

DEFINE_string(device, "auto", "cpu, cuda, or auto: the GPU if there is one");
DEFINE_string(ops, "sigmoid,bias_add,custom,row_sum,col_sum,row_dot", "ops, or all");
DEFINE_string(via, "c", "how to call an op that libhl has: c, class or template");
DEFINE_string(activation, "silu", "for the ops that take one");
DEFINE_string(dtypes, "float32", "any of float32, float64, float16, bfloat16 and int32");
DEFINE_string(shapes, "128x256,1024x1024,4096x4096,8191x4099/4111,4000000x7,7x4000000",
              "ROWSxCOLS, or ROWSxCOLS/LD to give the inputs a leading dimension");
DEFINE_bool(pad_outputs, false, "give matrix outputs the inputs' leading dimension");
DEFINE_bool(widen, false, "use float32 for the views that allow it beside 16-bit matrices");
DEFINE_int32(k, 8, "for row_top_k, and the size of segments, groups and splices; at most COLS");
DEFINE_int32(threads, 0, "CPU threads; 0 for hl's default");
DEFINE_string(isa, "best", "the CPU's instruction set: baseline, avx2, avx512 or best");
DEFINE_bool(host_time, false, "on the GPU, time the host's part of a call beside a bare launch");
DEFINE_string(format, "table", "table or csv");
DEFINE_int32(samples, 0, "add a CSV column with this many evenly spaced results");

namespace hl::bench {
namespace {

template <class Parse>
auto parse_list(const char* flag, const std::string& text, Parse parse) {
  if (text.empty()) throw Error(std::string("--") + flag + " is empty");
  std::vector<std::decay_t<decltype(parse(text))>> items;
  std::istringstream stream(text);
  for (std::string item; std::getline(stream >> std::ws, item, ',');) items.push_back(parse(item));
  return items;
}

cpu::Isa isa_named(const std::string& name) {
  for (const cpu::Isa isa : {cpu::Isa::baseline, cpu::Isa::avx2, cpu::Isa::avx512}) {
    if (name == cpu::name(isa)) return isa;
  }
  if (name == "best") return cpu::best_isa();
  throw Error("--isa is \"" + name + "\"; it must be baseline, avx2, avx512 or best");
}

struct Timing {
  double us;
  double ceiling_us;
};

Timing time_cell(harness::Device& device, const Cell& cell, const harness::TimedCall& call) {
#ifdef HL_WITH_CUDA
  if (FLAGS_host_time) {
    const harness::HostTimes times = harness::time_queueing(device, call);
    return {times.call_us, times.bare_launch_us};
  }
#endif
  return {device.time_us(call, cell.sets()), device.ceiling_us(cell.bytes())};
}

bool goes_to_libhl(const Op& op, hl_dtype dtype) {
  return times_libhl() && FLAGS_via != "template" && op.in_libhl != nullptr &&
         (dtype != HL_I32 || op.in_libhl->takes_integers());
}

// A product's second input is square, as are blocks, and so too large for most shapes.
std::vector<Op> memory_bound_ops() {
  std::vector<Op> ops;
  std::copy_if(all_ops().begin(), all_ops().end(), std::back_inserter(ops), [](const Op& op) {
    return std::ranges::none_of(op.operands, [](const auto& facts) {
      return facts.extent == Extent::square || facts.extent == Extent::packed_blocks;
    });
  });
  return ops;
}

void print_header(const harness::Device& device) {
  if (FLAGS_format == "csv") {
    std::printf("op,device,dtype,rows,cols,ld,threads,bytes,us,ceiling_us%s\n",
                FLAGS_samples > 0 ? ",samples" : "");
  } else {
    std::printf("%s\n%-28s %-9s %10s %10s %10s %11s %11s %9s %8s\n", device.description().c_str(),
                "op", "dtype", "rows", "cols", "ld", "us", "ceiling_us", "/ceiling", "GB/s");
  }
}

void print_row(const Op& op, hl_dtype dtype, Shape shape, const Cell& cell, Timing timing) {
  const auto bytes = static_cast<double>(cell.bytes());
  if (FLAGS_format == "csv") {
    std::printf("%s,%s,%s,%d,%d,%d,%d,%.0f,%.4f,%.4f", op.name.c_str(), FLAGS_device.c_str(),
                detail::name_of(dtype), shape.rows, shape.cols, shape.ld,
                FLAGS_device == "cpu" ? cpu::threads() : 0, bytes, timing.us, timing.ceiling_us);
    char separator = ',';
    for (const double value : cell.sample(FLAGS_samples)) {
      std::printf("%c%.17g", std::exchange(separator, ' '), value);
    }
    std::printf("\n");
  } else {
    std::printf("%-28s %-9s %10d %10d %10d %11.3f %11.3f %9.2f %8.1f\n", op.name.c_str(),
                detail::name_of(dtype), shape.rows, shape.cols, shape.ld, timing.us,
                timing.ceiling_us, timing.us / timing.ceiling_us, bytes / timing.us / 1e3);
  }
  std::fflush(stdout);
}

void run_cells() {
  const std::vector<Op> ops =
      FLAGS_ops == "all" ? memory_bound_ops() : parse_list("ops", FLAGS_ops, op_named);
  const std::vector<hl_dtype> dtypes = parse_list("dtypes", FLAGS_dtypes, dtype_named);
  const std::vector<Shape> shapes = parse_list("shapes", FLAGS_shapes, parse_shape);
  const hl_activation_kind activation = activation_named(FLAGS_activation).kind;
  if (FLAGS_format != "table" && FLAGS_format != "csv") {
    throw Error("--format is \"" + FLAGS_format + "\"; it must be table or csv");
  }
  if (FLAGS_via != "c" && FLAGS_via != "class" && FLAGS_via != "template") {
    throw Error("--via is \"" + FLAGS_via + "\"; it must be c, class or template");
  }
  if (FLAGS_k < 1) throw Error(detail::text("--k is ", FLAGS_k, "; it must be 1 or more"));
  if (FLAGS_device == "auto") FLAGS_device = gpu::available() ? "cuda" : "cpu";
  if (FLAGS_host_time && FLAGS_device != "cuda") throw Error("--host_time needs --device=cuda");
  cpu::set_threads(FLAGS_threads);
  cpu::set_isa(isa_named(FLAGS_isa));
  const std::unique_ptr<harness::Device> device = harness::open_device(FLAGS_device);

  print_header(*device);
  for (const hl_dtype dtype : dtypes) {
    for (const Op& op : ops) {
      const Run run = find_op(op.name, dtype, device->place());
      if (run == nullptr && !goes_to_libhl(op, dtype)) {
        std::fprintf(stderr, "skipped: no %s for %s on %s\n", op.name.c_str(),
                     detail::name_of(dtype), FLAGS_device.c_str());
        continue;
      }
      for (const Shape shape : shapes) {
        const Cell cell(*device, op, dtype, shape, {FLAGS_pad_outputs, FLAGS_widen, FLAGS_k});
        harness::TimedCall call = cell.call(run);
        if (goes_to_libhl(op, dtype))
          call = FLAGS_via == "c" ? cell.call_via_c(activation) : cell.call_via_class(activation);
        print_row(op, dtype, shape, cell, time_cell(*device, cell, call));
      }
    }
  }
}

}  // namespace
}  // namespace hl::bench

int main(int argc, char** argv) {
  return hl::harness::run_program(argc, argv, "times ops beside a plain copy of the same bytes",
                                  hl::bench::run_cells);
}
