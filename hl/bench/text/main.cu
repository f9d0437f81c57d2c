// Times functors from text beside the same functors as templates, a plain copy and Boost.Compute.

#include <cmath>

#include "hl/bench/text/boost_peer.h"
#include "hl/harness/device.h"
#include "hl/harness/program.h"
#include "hl/harness/stopwatch.h"
#include "hl_matrix.h"

#ifdef __NVCC__
#pragma nv_diag_suppress 737  // A harmless using-declaration in the macros of gflags.
#endif

DEFINE_string(device, "cpu", "cpu or cuda");
DEFINE_string(opencl, "opencl", "the same hardware as an OpenCL device; empty for none");
DEFINE_bool(first_call, false, "time only the first call on --device, which may be an OpenCL one");

namespace hl::bench {
namespace {

struct Gate {
  float scale;

  HL_HOST_DEVICE void operator()(float& a, float b, float c) const { a = scale * b * hl::tanh(c); }
};

TextFunctor gate_text() {
  return TextFunctor("T& a, T b, T c", "a = p[0] * b * tanh(c);").with({2});
}

enum class Kind { gate, add, bias_add, row_sum, col_sum };
constexpr const char* kNames[] = {"gate", "add", "bias_add", "row_sum", "col_sum"};

struct Shape {
  int64_t rows;
  int64_t cols;
  int64_t ld;
};

template <class T>
class Operands {
 public:
  Operands(Kind kind, Shape shape, const Device& device)
      : kind_(kind),
        out_(kind == Kind::col_sum ? 1 : shape.rows, kind == Kind::row_sum ? 1 : shape.cols,
             device),
        x_(input(shape.rows, shape, device)),
        y_(input(kind == Kind::bias_add ? 1 : (reduces() ? 0 : shape.rows), shape, device)) {}

  int64_t bytes() const { return (out_.size() + x_.size() + y_.size()) * sizeof(T); }

  void as_template() {
    const aggregate::sum sum;
    if (kind_ == Kind::gate) return hl::apply(Gate{2}, out_, x_, y_);
    if (!reduces()) return hl::apply(ternary::add{}, out_, x_, y_);
    if (kind_ == Kind::row_sum) return reduce_rows(sum, map::identity{}, saver::assign{}, out_, x_);
    reduce_columns(sum, map::identity{}, saver::assign{}, out_, x_);
  }

  void as_text() {
    if (!reduces()) return (kind_ == Kind::gate ? gate_ : add_)(out_, x_, y_);
    kind_ == Kind::row_sum ? sum_.reduce_rows(out_, x_) : sum_.reduce_columns(out_, x_);
  }

  // Empty where a transform cannot do the job.
  std::function<void()> as_boost() {
    if (!std::is_same_v<T, float> || kind_ > Kind::add || x_.ld() != x_.cols()) return {};
    return boost_transform(out_.device(), kind_ == Kind::gate, out_.data(), x_.data(), y_.data(),
                           out_.size());
  }

 private:
  static MatrixView<T> input(int64_t rows, Shape shape, const Device& device) {
    const bool draws = device.place() != Place::opencl;
    Matrix<T> padded(rows, shape.ld, draws ? device : Device(FLAGS_device));
    rand_normal(padded, rows);
    return (draws ? std::move(padded) : Matrix<T>(padded, device)).col_range(0, shape.cols);
  }

  bool reduces() const { return kind_ >= Kind::row_sum; }

  Kind kind_;
  Matrix<T> out_;
  MatrixView<T> x_;
  MatrixView<T> y_;
  TextFunctor gate_ = gate_text();
  TextFunctor add_{"T& a, T b, T c", "a = b + c;"};
  TextAggregate sum_{"T x", "T sum", "", "sum = x;", "sum += other.sum;", "out = sum;"};
};

template <class T>
void time_cell(harness::Device& device, harness::Device* opencl, Kind kind, Shape shape) {
  Operands<T> native(kind, shape, device.context());
  const double template_us = device.time_us([&](int) { native.as_template(); }, 1);
  const double text_us = device.time_us([&](int) { native.as_text(); }, 1);
  double opencl_us = NAN;
  double boost_us = NAN;
  if (opencl != nullptr) {
    Operands<T> other(kind, shape, opencl->context());
    opencl_us = opencl->time_us([&](int) { other.as_text(); }, 1);
    if (const auto peer = other.as_boost()) boost_us = opencl->time_us([&](int) { peer(); }, 1);
  }
  const auto whole = [](int64_t size) { return static_cast<long>(size); };
  std::printf("%s,%s,%ld,%ld,%ld,%.2f,%.2f,%.2f,%.2f,%.2f\n", kNames[static_cast<int>(kind)],
              detail::name_of(dtype_of<T>), whole(shape.rows), whole(shape.cols), whole(shape.ld),
              device.ceiling_us(native.bytes()), template_us, text_us, opencl_us, boost_us);
}

void time_first_call() {
  const Device device(FLAGS_device);
  Matrix<float> x(32, 128, device);
  device.synchronize();
  const double us = harness::mean_us(1, [&] {
    gate_text()(x, x, x);
    device.synchronize();
  });
  std::printf("first call on %s: %.1f ms\n", device.name().c_str(), us / 1e3);
}

void run() {
  if (FLAGS_first_call) return time_first_call();
  const auto device = harness::open_device(FLAGS_device);
  const auto opencl = FLAGS_opencl.empty() ? nullptr : harness::open_opencl(FLAGS_opencl);
  std::printf("op,dtype,rows,cols,ld,ceiling_us,template_us,text_us,opencl_us,boost_us\n");
  const int64_t scale = device->place() == Place::gpu ? 4 : 1;
  for (const Shape shape : {Shape{2048 * scale, 8192, 8192},
                            {2048 * scale - 1, 4099, 4111},
                            {2000000 * scale, 7, 7},
                            {500000 * scale, 33, 40},
                            {128, 256, 256}}) {
    for (int kind = 0; kind < static_cast<int>(std::size(kNames)); ++kind) {
      time_cell<float>(*device, opencl.get(), static_cast<Kind>(kind), shape);
      time_cell<bfloat16>(*device, opencl.get(), static_cast<Kind>(kind), shape);
    }
  }
#ifdef HL_WITH_CUDA
  if (device->place() != Place::gpu) return;
  Operands<float> small(Kind::gate, {32, 128, 128}, device->context());
  const auto of_text = harness::time_queueing(*device, [&](int) { small.as_text(); });
  const auto of_template = harness::time_queueing(*device, [&](int) { small.as_template(); });
  std::fprintf(stderr, "host us a call: text %.2f, template %.2f, an empty kernel %.2f\n",
               of_text.call_us, of_template.call_us, of_text.bare_launch_us);
#endif
}

}  // namespace
}  // namespace hl::bench

int main(int argc, char** argv) {
  return hl::harness::run_program(argc, argv, "times functors from text", hl::bench::run);
}
