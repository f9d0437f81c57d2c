// A context on an OpenCL device: its memory, copies and events, and what it lacks.

#include <sys/wait.h>

#include "hl/test/text_support.h"
#include "hl_dlpack.h"
#include "hl_matrix.h"

namespace hl::test {
namespace {

using detail::block_of;
using testing::HasSubstr;

HL_TEST_ON_TEXT_TARGETS(Opencl, TextTarget::opencl);

TEST_P(Opencl, DevicesHaveNumbers) {
  const int count = hl_opencl_count();
  ASSERT_GT(count, 0);
  const hl_device_info info = Device(detail::text("opencl:", count - 1)).info();
  EXPECT_EQ(info.name, detail::text("opencl:", count - 1));
  EXPECT_EQ(info.gpu, -1);
  EXPECT_GT(info.processors, 0);
  EXPECT_GT(info.total_bytes, 0U);
  hl_context* none = nullptr;
  EXPECT_TRUE(refused(hl_context_create(&none, detail::text("opencl:", count).c_str()),
                      detail::text("device count is ", count), HL_ERROR_NO_DEVICE));
  EXPECT_TRUE(refused(hl_context_create(&none, "opencl:-1"), "opencl or opencl:N"));
}

TEST_P(Opencl, TransfersOfAnyStrideInEachDirection) {
  const std::unique_ptr<harness::Device> host = harness::open_cpu();
  Random random(7);
  for (int trial = 0; trial < 100; ++trial) {
    const Layout shape = random.shape(20000);
    const auto layout = [&] { return random.layout(shape.rows, shape.cols); };
    const auto x = whole_numbers<half>(*host, layout(), random, 999);
    TestMatrix<half> up(device(), layout());
    TestMatrix<half> across(device(), layout());
    TestMatrix<half> down(*host, layout());
    HL_ASSERT_OK(hl_transfer_async(ctx(), c(up), c(x)));
    HL_ASSERT_OK(hl_transfer_async(ctx(), c(across), c(up)));
    HL_ASSERT_OK(hl_transfer(ctx(), c(down), c(across)));
    ASSERT_TRUE(up.is(x));
    ASSERT_TRUE(across.is(x));
    ASSERT_TRUE(down.is(x));
  }
  TestMatrix<int> x(device(), {5, 4, 1, 3}, [](int i, int j) { return 4 * i + j; });
  HL_ASSERT_OK(hl_transfer(ctx(), block_of(c(x), 0, 2, 5, 2), block_of(c(x), 0, 0, 5, 2)));
  EXPECT_TRUE(x.is([](int i, int j) { return 4 * i + j % 2; }));
}

TEST_P(Opencl, CopyAndFillConvertAsOnOtherDevices) {
  const auto x = row_of<double>(device(), {kNan, 1e30, -1e30, -2.7, 1 + 0x3p-8});
  TestMatrix<int> whole(device(), {2, 5});
  TestMatrix<bfloat16> narrow(device(), {2, 5, 1});
  HL_ASSERT_OK(hl_copy(ctx(), c(whole), c(x)));
  HL_ASSERT_OK(hl_copy(ctx(), c(narrow), c(x)));
  EXPECT_TRUE(whole.is_row({0, INT32_MAX, INT32_MIN, -2, 1}));
  EXPECT_TRUE(narrow.is([&](int, int j) { return x(0, j); }));
  HL_ASSERT_OK(hl_fill(ctx(), c(whole), 1e300));
  HL_ASSERT_OK(hl_fill(ctx(), c(narrow), 0.5));
  EXPECT_TRUE(whole.is_all(INT32_MAX));
  EXPECT_TRUE(narrow.is_all(0.5));
  EXPECT_TRUE(refused(hl_copy(ctx(), c(x), c(whole)), "hl_copy: out is 1 x 5"));
}

TEST_P(Opencl, EveryOtherOpIsUnsupported) {
  const TestMatrix<float> x(device(), {4, 4});
  const std::vector<hl_view> views(8, c(x));
  for (const harness::TableOp& op : harness::table_ops()) {
    if (op.name == "copy" || op.name == "fill") continue;
    EXPECT_TRUE(
        refused(op.via_c(ctx(), views.data(), op.valid_scalars().data()),
                "hl_" + op.name + ": this op is unsupported on opencl:", HL_ERROR_UNSUPPORTED));
  }
  EXPECT_TRUE(refused(hl_blocks_to_dense(ctx(), c(x), views.data(), 1), "unsupported",
                      HL_ERROR_UNSUPPORTED));
  DLManagedTensor* tensor = nullptr;
  EXPECT_TRUE(refused(hl_view_to_dlpack(ctx(), &tensor, c(x), nullptr, nullptr),
                      "opencl:", HL_ERROR_UNSUPPORTED));
  Matrix<float> y(2, 2, device().context());
  EXPECT_THAT(error_of([&] { hl::apply(unary::fill{1}, y); }), HasSubstr("use hl::TextFunctor"));
  EXPECT_THAT(error_of([&] { y.begin(); }), HasSubstr("has no pointers"));
}

TEST_P(Opencl, MemoryThatItCannotReachIsRefused) {
  float on_host[4] = {};
  Vector<float> x(16, device().context());
  EXPECT_TRUE(refused(hl_fill(ctx(), {on_host, 1, 4, 4, HL_F32}, 1), "no OpenCL buffer"));
  const hl_view too_long{x.data() + 8, 1, 9, 9, HL_F32};
  EXPECT_TRUE(refused(hl_fill(ctx(), too_long, 1), "spans 36 bytes, but its buffer ends after 32"));
  EXPECT_TRUE(refused(hl_transfer(ctx(), {on_host, 2, 2, 2, HL_F32}, {x.data(), 2, 2, 15, HL_F32}),
                      "from spans"));
  void* block = nullptr;
  EXPECT_TRUE(
      refused(hl_alloc(ctx(), &block, size_t{1} << 45), "out of memory", HL_ERROR_OUT_OF_MEMORY));
  EXPECT_EQ(x.to_host(), std::vector<float>(16));
}

TEST_P(Opencl, MatricesMoveBetweenContextsAndReuseTheirBuffers) {
  const Device& on = device().context();
  const Device twin(on.name());
  const TextFunctor add("T& a, T b", "a += b;");
  Matrix<float> x(Matrix<float>({{1, 2}, {3, 4}}, Device("cpu")), on);
  const Matrix<float> y(x, twin);
  for (int i = 0; i < 10; ++i) add(x, y);
  x.resize(2, 3);
  EXPECT_EQ(Matrix<float>(x, Device("cpu")).to_host(), (std::vector<float>{11, 22, 0, 33, 44, 0}));
  EXPECT_THAT(error_of([&] { add(x, Matrix<float>(2, 3, Device("cpu"))); }),
              HasSubstr("but b is on cpu"));

  const float* first = Vector<float>(1000, twin).data();
  EXPECT_EQ(Vector<float>(1000, twin).data(), first);
  EXPECT_GT(twin.memory_stats().reserved_bytes, 4000U);
  twin.trim();
  EXPECT_LT(twin.memory_stats().reserved_bytes, 4000U);
  void* pinned = nullptr;
  HL_ASSERT_OK(hl_alloc_pinned(ctx(), &pinned, 4));
  HL_ASSERT_OK(hl_transfer(ctx(), {pinned, 1, 1, 1, HL_F32}, c_view(x.block(1, 1, 1, 1).view())));
  EXPECT_EQ(*static_cast<float*>(pinned), 44);
  HL_ASSERT_OK(hl_free(ctx(), pinned));
}

TEST_P(Opencl, EventsMarkItsWork) {
  const OwnedEvent start = make_event(ctx());
  const OwnedEvent end = make_event(ctx());
  const OwnedContext host = make_context("cpu");
  Vector<float> x(1 << 22, device().context());
  HL_ASSERT_OK(hl_wait_event(ctx(), end.get()));
  HL_ASSERT_OK(hl_event_record(ctx(), start.get()));
  fill(x, 1);
  HL_ASSERT_OK(hl_event_record(ctx(), end.get()));
  HL_ASSERT_OK(hl_wait_event(host.get(), end.get()));
  int reached = 0;
  double seconds = 0;
  HL_ASSERT_OK(hl_event_query(end.get(), &reached));
  HL_ASSERT_OK(hl_event_elapsed(start.get(), end.get(), &seconds));
  EXPECT_EQ(reached, 1);
  EXPECT_GT(seconds, 0);
  EXPECT_TRUE(refused(hl_event_record(host.get(), end.get()), "event is on opencl:"));
  EXPECT_TRUE(refused(hl_set_stream(ctx(), nullptr), "no default queue"));
}

HL_TEST_ON_TEXT_TARGETS(OpenclFork, TextTarget::cpu, TextTarget::opencl);

TEST_P(OpenclFork, AChildIsRefusedAndDoesNotHang) {
  const TextFunctor f("T& a", "a = 1;");
  std::optional<Vector<float>> x(std::in_place, 4, Device(device().context().name()));
  f(*x);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    const std::string error = error_of([&] { f(*x); });
    x.reset();
    _exit(error.find("child of fork()") != std::string::npos ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(x->at(3), 1);
}

}  // namespace
}  // namespace hl::test
