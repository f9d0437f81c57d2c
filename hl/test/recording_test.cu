// A recording's first run and its replays must equal a plain loop over the same calls.

#include <optional>
#include <thread>

#include "hl/test/c_support.h"
#include "hl_matrix.h"

namespace hl::test {
namespace {

using harness::TableOp;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

HL_TEST_ON_EACH_DEVICE(Recordings);

// An op of the table with operands of its own.
class Call {
 public:
  static constexpr harness::Sizes kSizes{6, 5, 2};

  Call(const TableOp& op, const Device& device, hl_dtype dtype)
      : op_(op), device_(device), scalars_(op.valid_scalars(HL_ACTIVATION_MISH)) {
    for (const harness::ViewFacts& facts : op.facts) {
      hl_view& view =
          views_.emplace_back(harness::view_of(facts.extent, kSizes, facts.dtype(dtype)));
      view.data = memory_.emplace_back(view.rows * view.cols, device).data();
    }
  }

  // Every value is one that every op takes.
  void fill(size_t first_view, uint64_t seed) {
    for (size_t i = first_view; i < views_.size(); ++i) {
      if (op_.facts[i].holds_indices()) {
        const hl_view& view = views_[i];
        MatrixView<int>(static_cast<int*>(view.data), view.rows, view.cols, view.ld, device_)
            .copy_from_host(indices_for(op_.facts[i], kSizes, seed));
        continue;
      }
      Matrix<float> values(views_[i].rows, views_[i].cols, device_);
      rand_uniform(values, seed, 1000 * i);
      if (views_[i].dtype == HL_I32) values *= kSizes.cols;
      copy(harness::as_operand(views_[i], device_), values);
    }
  }

  // As a plain loop would make its call number `round`.
  void run(Via via, int round) const {
    std::vector<double> scalars = scalars_;
    for (size_t i = 0; i < scalars.size(); ++i) {
      if (op_.scalars[i] == "step") scalars[i] += round;
      if (op_.scalars[i] == "offset")
        scalars[i] += static_cast<double>(round * kSizes.rows * kSizes.cols);
    }
    call(op_, via, device_, views_.data(), scalars);
  }

  std::vector<std::vector<uint64_t>> bits() const {
    std::vector<std::vector<uint64_t>> all;
    all.reserve(memory_.size());
    for (const Array<uint64_t>& memory : memory_) all.push_back(memory.to_host());
    return all;
  }

 private:
  const TableOp& op_;
  Device device_;
  std::vector<double> scalars_;
  std::vector<Array<uint64_t>> memory_;
  std::vector<hl_view> views_;
};

TEST_P(Recordings, EveryOpReplaysOnNewInputsWithTheSameBits) {
  const Device device(name());
  Random random(1);
  for (const TableOp& op : harness::table_ops()) {
    const hl_dtype dtype = kFloatingTypes[random.between(0, op.takes_16_bits() ? 3 : 1)];
    Call plain(op, device, dtype);
    Call recorded(op, device, dtype);
    std::optional<Recording> recording;
    for (int round = 0; round < 3; ++round) {
      for (Call* call : {&plain, &recorded}) call->fill(round == 0 ? 0 : op.outputs, round);
      plain.run(Via::c, round);
      if (!recording) {
        recording.emplace(device,
                          [&] { recorded.run(random.one_in(2) ? Via::c : Via::classes, 0); });
      } else {
        recording->replay();
      }
      ASSERT_EQ(recorded.bits(), plain.bits()) << op.name << ", round " << round;
    }
  }
}

// A random sequence of calls on three matrices, with temporaries and two random streams.
class Program {
 public:
  Program(const Device& device, uint64_t seed) : seed_(seed) {
    const Layout shape = Random(seed).shape(20000);
    for (int i = 0; i < 5; ++i) state_.emplace_back(shape.rows, shape.cols, device);
    for (int i = 0; i < 3; ++i) rand_normal(state_[i], 9, i * state_[i].size());
  }

  void run() {
    Random random(seed_);
    for (int calls = random.between(0, 14); calls > 0; --calls) {
      const int first = random.between(0, 2);
      run_one(random.between(0, 7), state_[first], state_[(first + 1) % 3], random.between(0, 1));
    }
  }

  std::vector<std::vector<float>> values() const {
    return {state_[0].to_host(), state_[1].to_host(), state_[2].to_host()};
  }

 private:
  void run_one(int which, Matrix<float>& a, Matrix<float>& b, int stream) {
    const auto draw = [&] { return std::exchange(offsets_[stream], offsets_[stream] + a.size()); };
    switch (which) {
      case 0:
        return axpby(a, a, b, 0.5, 0.25);
      case 1:
        return rand_normal(a, stream, draw());
      case 2: {
        const uint64_t offset = draw();
        dropout(a, a, stream, offset, 0.25);
        return dropout_backward(b, b, stream, offset, 0.25);
      }
      case 3:
        return adam_step(a, state_[3], state_[4], b, ++step_, 0.1);
      case 4: {
        Matrix<float> zeros(a.rows(), a.cols(), a.device());
        zeros += b;
        const Matrix<float> copy = zeros;
        return tanh(a, copy);
      }
      case 5: {
        Vector<float> norm(1, a.device());
        return clip_by_global_norm(norm, {a, b}, 3);
      }
      case 6:
        return a.copy_from(b);
      default:
        return softmax(a, b);
    }
  }

  uint64_t seed_;
  std::vector<Matrix<float>> state_;
  uint64_t offsets_[2] = {7, uint64_t{1} << 40};
  int64_t step_ = 0;
};

TEST_P(Recordings, RandomProgramsEqualAPlainLoop) {
  const Device device(name());
  for (uint64_t seed = 0; seed < 40; ++seed) {
    Program plain(device, seed);
    Program recorded(device, seed);
    const Recording recording(device, [&] { recorded.run(); });
    for (int round = 0; round < 4; ++round) {
      if (round > 0) recording.replay();
      plain.run();
      ASSERT_EQ(recorded.values(), plain.values()) << "seed " << seed << ", round " << round;
    }
  }
  EXPECT_EQ(device.memory_stats().blocks, 0U);
}

struct AddScaled {
  float factor;
  HL_HOST_DEVICE void operator()(float& a, float b) const { a += factor * b; }
};

TEST_P(Recordings, KeepsFunctorsAndScalarsButNotHostCode) {
  const Device device(name());
  Matrix<float> x({{1, 2}, {3, 4}}, device);
  Matrix<float> y(2, 2, device);
  Vector<float> sums(2, device);
  int runs = 0;
  const Recording recording(device, [&] {
    const AddScaled add{static_cast<float>(++runs)};
    const Matrix<float> before = x;
    apply(add, x, before);
    reduce_rows(aggregate::sum{}, map::identity{}, saver::add{}, sums, x);
    map_rows(map::identity{}, row::normalize{0}, ternary::multiply{}, y, x.row_range(0, 2),
             per_row(sums));
  });
  recording.replay();
  EXPECT_EQ(runs, 1);
  EXPECT_THAT(x.to_host(), ElementsAre(4, 8, 12, 16));
  EXPECT_THAT(sums.to_host(), ElementsAre(18, 42));
  EXPECT_FLOAT_EQ(y.at(1, 0), 42 * 0.6F);
}

TEST_P(Recordings, MemoryLastsAsLongAsTheRecording) {
  const Device device(name());
  constexpr int kSize = 100000;
  Vector<float> total(kSize, device);
  std::optional<Vector<float>> ones(std::in_place, std::vector<float>(2 * kSize, 1), device);
  std::optional<Recording> recording(std::in_place, device, [&] {
    for (int i = 0; i < 10; ++i) {
      const Vector<float> copy(ones->segment(kSize, kSize));
      total += copy;
    }
  });
  ones.reset();
  EXPECT_EQ(device.memory_stats().blocks, 3U) << "the ten copies share a block";
  const Vector<float> others[] = {Vector<float>(2 * kSize, device), Vector<float>(kSize, device)};
  const uint64_t allocations = device.memory_stats().allocations;
  recording->replay();
  EXPECT_EQ(device.memory_stats().allocations, allocations);
  EXPECT_THAT(total.to_host(), Each(20));
  for (const Vector<float>& other : others) EXPECT_THAT(other.to_host(), Each(0));
  recording.reset();
  EXPECT_EQ(device.memory_stats().blocks, 3U);
}

TEST_P(Recordings, RefusesWhatAReplayCouldNotRepeat) {
  const Device device(name());
  const Device other(name());
  Vector<float> x(3, device);
  Vector<float> foreign(3, other);
  const OwnedEvent event = make_event(device.context());
  const Recording earlier(device, [] {});
  const Recording recording(device, [&] {
    x += 1;
    EXPECT_THAT(error_of([&] { x.to_host(); }), HasSubstr("cannot wait for a copy"));
    EXPECT_THAT(error_of([&] { x.copy_from_host({1, 2, 3}); }),
                HasSubstr("cannot wait for a copy"));
    EXPECT_THAT(error_of([&] { device.synchronize(); }), HasSubstr("cannot wait for the device"));
    EXPECT_THAT(error_of([&] { device.use_own_stream(); }), HasSubstr("cannot change the stream"));
    EXPECT_THAT(error_of([&] { foreign += 1; }), HasSubstr("recording another context"));
    EXPECT_THAT(error_of([&] { x += foreign; }), HasSubstr("a second context"));
    EXPECT_THAT(error_of([&] { x.copy_from(foreign); }), HasSubstr("a second context"));
    EXPECT_THAT(error_of([&] { earlier.replay(); }), HasSubstr("this thread is recording"));
    EXPECT_THAT(error_of([&] { return Recording(other, [] {}); }), HasSubstr("recording already"));
    EXPECT_THAT(error_of([&] { rand_normal(x, 0, 0, 0, -1); }), HasSubstr("stddev is -1"));
    EXPECT_TRUE(refused(hl_event_record(device.context(), event.get()), "cannot hold an event"));
    EXPECT_TRUE(refused(hl_wait_event(device.context(), event.get()), "cannot wait for an event"));
    EXPECT_TRUE(refused(hl_trim(device.context()), "cannot wait for the device"));
    EXPECT_THAT(error_of([&] { apply(AddScaled{1}, x.view(), x.view()); }),
                HasSubstr("plain views"));
    x *= 2;
  });
  recording.replay();
  EXPECT_THAT(x.to_host(), Each(6));
  EXPECT_THAT(foreign.to_host(), Each(0));
}

TEST_P(Recordings, OnlyItsOwnMatricesMayBeAssigned) {
  const Device device(name());
  Vector<float> x({1}, device);
  Vector<float> y({1}, device);
  const std::function<void()> rebinds[] = {[&] { x = Vector<float>(x); }, [&] { std::swap(x, y); },
                                           [&] { y.resize(2); }};
  for (const auto& calls : rebinds) {
    EXPECT_THAT(error_of([&] { return Recording(device, calls); }), HasSubstr("use copy_from()"));
  }
  const Recording recording(device, [&] {
    Vector<float> own(device);
    own = x;
    x += own;
  });
  recording.replay();
  EXPECT_THAT(x.to_host(), Each(4));
}

TEST_P(Recordings, CallsBeforeAFailureTakeEffect) {
  const Device device(name());
  Vector<float> x(3, device);
  const auto calls = [&] {
    const Vector<float> copy = x;
    add_scalar(x, copy, 1);
    x += Vector<float>(2, device);
  };
  EXPECT_THAT(error_of([&] { return Recording(device, calls); }), HasSubstr("does not match"));
  EXPECT_THAT(x.to_host(), Each(1));
  EXPECT_EQ(device.memory_stats().blocks, 1U);
}

TEST_P(Recordings, OtherThreadsAreNotRecorded) {
  const Device device(name());
  Vector<float> x(3, device);
  Vector<float> y(3, device);
  const Recording recording(device, [&] {
    x += 1;
    std::thread([&] {
      y += 1;
      EXPECT_THAT(y.to_host(), Each(1));
    }).join();
  });
  std::thread([&] { recording.replay(); }).join();
  EXPECT_THAT(x.to_host(), Each(2));
  EXPECT_THAT(y.to_host(), Each(1));
}

TEST_P(Recordings, ABadLabelIsReportedOnReplay) {
  const Device device(name());
  const Matrix<float> logits(2, 3, device);
  Vector<int> labels({0, 1}, device);
  Vector<float> loss(2, device);
  const Recording recording(device, [&] { softmax_cross_entropy(loss, logits, labels); });
  const auto replay = [&](const std::vector<int>& values) {
    labels.copy_from_host(values);
    recording.replay();
    device.synchronize();
  };
  EXPECT_THAT(error_of([&] { replay({0, 3}); }), HasSubstr(": 3 in row 1"));
  EXPECT_EQ(error_of([&] { replay({2, 2}); }), "no error");

  const Device other(name());
  const auto other_waits_first = [&] {
    labels.copy_from_host({0, 4});
    recording.replay();
    other.wait_for(device);
    EXPECT_EQ(error_of([&] { other.synchronize(); }), "no error");
    device.synchronize();
  };
  EXPECT_THAT(error_of(other_waits_first), HasSubstr(": 4 in row 1"));
}

TEST_P(Recordings, TheProfileCountsGraphsAndTheCallsBetweenThem) {
  const Device device(name());
  Vector<float> x(3, device);
  const Recording recording(device, [&] {
    rand_uniform(x, 1);
    x += x;
  });
  device.set_profiling(true);
  for (int i = 0; i < 4; ++i) recording.replay();
  for (const std::string op : {"hl_rand_uniform", on_gpu() ? "hl_replay" : "hl_add"}) {
    EXPECT_THAT(device.profile_table(), testing::ContainsRegex(op + " +4 "));
  }
}

struct Feed {
  hl_context* ctx;
  hl_view host;
  hl_view x;
};

TEST_P(Recordings, ThroughC) {
  const OwnedContext owned = make_context(name());
  Feed feed{owned.get(), {nullptr, 1, 1, 1, HL_F32}, {nullptr, 1, 1, 1, HL_F32}};
  HL_ASSERT_OK(hl_alloc_pinned(feed.ctx, &feed.host.data, sizeof(float)));
  HL_ASSERT_OK(hl_alloc(feed.ctx, &feed.x.data, sizeof(float)));
  const auto square = [](void* user) {
    const auto [ctx, host, x] = *static_cast<Feed*>(user);
    hl_status status = hl_transfer_async(ctx, x, host);
    if (status == HL_OK) status = hl_square(ctx, x, x);
    return status == HL_OK ? hl_transfer_async(ctx, host, x) : status;
  };
  float& value = *static_cast<float*>(feed.host.data);
  value = 3;
  hl_recording* recording = nullptr;
  HL_ASSERT_OK(hl_record(feed.ctx, &recording, square, &feed));
  HL_ASSERT_OK(hl_free(feed.ctx, feed.x.data));
  EXPECT_TRUE(refused(hl_free(feed.ctx, feed.x.data), "or has freed"));
  HL_ASSERT_OK(hl_replay(feed.ctx, recording));
  HL_ASSERT_OK(hl_synchronize(feed.ctx));
  EXPECT_EQ(value, 81);

  EXPECT_TRUE(refused(hl_replay(ctx(), recording), "which this context did not make"));
  EXPECT_TRUE(refused(hl_replay(feed.ctx, nullptr), "recording is null"));
  hl_recording* failed = recording;
  feed.x.rows = -1;
  EXPECT_TRUE(refused(hl_record(feed.ctx, &failed, square, &feed), "to.rows is -1"));
  EXPECT_EQ(failed, nullptr);
  EXPECT_TRUE(refused(hl_record(feed.ctx, &failed, nullptr, nullptr), "calls is null"));
  HL_EXPECT_OK(hl_recording_destroy(feed.ctx, nullptr));
  HL_EXPECT_OK(hl_recording_destroy(feed.ctx, recording));
  EXPECT_TRUE(refused(hl_replay(feed.ctx, recording), "or has destroyed"));
}

TEST_P(Recordings, AContextTakesItsRecordingsWithIt) {
  OwnedContext owned = make_context(name());
  int live_blocks = 0;
  const hl_allocator counting{[](void* live, size_t bytes, void* /*stream*/) {
                                ++*static_cast<int*>(live);
                                return std::malloc(bytes);
                              },
                              [](void* live, void* block, size_t /*bytes*/, void* /*stream*/) {
                                --*static_cast<int*>(live);
                                std::free(block);
                              },
                              &live_blocks};
  HL_ASSERT_OK(hl_set_allocator(owned.get(), HL_MEMORY_PINNED, &counting));
  const auto use_a_block = [](void* ctx) {
    void* block = nullptr;
    hl_alloc_pinned(static_cast<hl_context*>(ctx), &block, 8);
    return hl_free(static_cast<hl_context*>(ctx), block);
  };
  hl_recording* recording = nullptr;
  HL_ASSERT_OK(hl_record(owned.get(), &recording, use_a_block, owned.get()));
  EXPECT_EQ(live_blocks, 1);
  owned.reset();
  EXPECT_EQ(live_blocks, 0);
}

#ifdef __CUDACC__
__global__ void add_one(float* x) { x[threadIdx.x] += 1; }

class GpuRecordings : public OnGpuOnly {};

TEST_F(GpuRecordings, KeepTheCallersKernelsAndWorkOnTheLegacyStream) {
  const Device device("cuda:0");
  Vector<float> x(4, device);
  device.set_stream(nullptr);
  const Recording recording(device, [&] {
    const gpu::Stream stream = device.stream();
    add_one<<<1, 4, 0, stream>>>(x.data());
    dropout(x, x, 1, 0, 0);
    add_one<<<1, 4, 0, stream>>>(x.data());
    x *= 2;
  });
  device.use_own_stream();
  recording.replay();
  EXPECT_THAT(x.to_host(), Each(12));
}
#endif

}  // namespace
}  // namespace hl::test
