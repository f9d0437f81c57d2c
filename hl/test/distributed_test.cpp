// Runs under mpirun, on any number of ranks. Every rank draws the same shapes, and a layout and
// values of its own.

#include <dlfcn.h>
#include <hl_distributed.h>

#include "hl/test/c_support.h"
#include "hl_matrix.h"

#ifdef HL_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

static int freed_communicators = 0;

// Through MPI's profiling interface.
extern "C" int MPI_Comm_free(MPI_Comm* communicator) {
  ++freed_communicators;
  return PMPI_Comm_free(communicator);
}

namespace hl::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

using OwnedGroup = std::unique_ptr<hl_group, decltype(&hl_group_destroy)>;

int world(int (*ask)(MPI_Comm, int*)) {
  int answer = 0;
  ask(MPI_COMM_WORLD, &answer);
  return answer;
}

class Groups : public OnEachTarget {
 protected:
  void SetUp() override {
    if (on_gpu()) need_gpu();
    if (IsSkipped() || HasFatalFailure()) return;
    if (on_gpu() && hl_gpu_count() < size) GTEST_SKIP() << "NCCL needs a GPU for each rank";
#ifdef HL_WITH_CUDA
    if (on_gpu()) gpu::check("cudaSetDevice", cudaSetDevice(rank));
#endif
    open(on_gpu() ? "cuda" : "cpu");
    hl_group* made = nullptr;
    HL_ASSERT_OK(hl_group_create(ctx(), &made, MPI_COMM_WORLD));
    group.reset(made);
  }

  const int rank = world(MPI_Comm_rank);
  const int size = world(MPI_Comm_size);
  OwnedGroup group{nullptr, hl_group_destroy};
};

INSTANTIATE_TEST_SUITE_P(On, Groups, testing::Values(Target::baseline, Target::gpu), target_name);

int value_on(int rank, int i, int j) { return (i * 7 + j * 3 + rank * 5) % 19 - 9; }

TEST_P(Groups, SumMeanAndBroadcastOfAnyTypeAndLayout) {
  Random shapes(1);
  Random layouts(2 + rank);
  for_each_type([&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 15; ++trial) {
      const Layout shape = trial == 0 ? Layout{0, 3} : shapes.shape(trial == 1 ? 400000 : 3000);
      const auto own = [&] {
        return TestMatrix<T>(device(), layouts.layout(shape.rows, shape.cols),
                             [&](int i, int j) { return value_on(rank, i, j); });
      };
      const auto total = [&](int i, int j) {
        int sum = 0;
        for (int other = 0; other < size; ++other) sum += value_on(other, i, j);
        return static_cast<compute_t<T>>(sum);
      };
      TestMatrix<T> sum = own();
      HL_EXPECT_OK(hl_all_reduce(group.get(), c(sum), HL_REDUCE_SUM));
      EXPECT_TRUE(sum.is(total));

      const int root = shapes.between(0, size - 1);
      TestMatrix<T> copy = own();
      HL_EXPECT_OK(hl_broadcast(group.get(), c(copy), root));
      EXPECT_TRUE(copy.is([&](int i, int j) { return value_on(root, i, j); }));

      if (std::is_integral_v<T>) continue;
      TestMatrix<T> mean = own();
      HL_EXPECT_OK(hl_all_reduce(group.get(), c(mean), HL_REDUCE_MEAN));
      EXPECT_TRUE(mean.is([&](int i, int j) { return total(i, j) / size; }));
    }
  });
}

TEST_P(Groups, HalvesAreAddedInFloatAndNanSpreads) {
  TestMatrix<half> x = row_of<half>(device(), {60000, rank == size - 1 ? kNan : 1});
  HL_EXPECT_OK(hl_all_reduce(group.get(), c(x), HL_REDUCE_MEAN));
  EXPECT_TRUE(x.is_row({60000, kNan}));
}

TEST_P(Groups, ARefusalOnOneRankFailsOnAllAndWritesNothing) {
  TestMatrix<float> x = row_of<float>(device(), {1, 2});
  const bool last = rank == size - 1;
  const std::string blamed = detail::text("the call failed on rank ", size - 1);
  hl_view view = c(x);
  if (last) view.data = nullptr;
  EXPECT_TRUE(
      refused(hl_all_reduce(group.get(), view, HL_REDUCE_SUM), last ? "x is null" : blamed));
  EXPECT_TRUE(refused(hl_broadcast(group.get(), c(x), last ? size : 0),
                      last ? detail::text("root is ", size, ", outside 0 to ") : blamed));
  hl_group* made = nullptr;
  EXPECT_TRUE(refused(hl_group_create(last ? nullptr : ctx(), &made, MPI_COMM_WORLD),
                      last ? "ctx is null" : blamed));
  view = c(x);
  view.dtype = HL_I32;
  EXPECT_TRUE(refused(hl_all_reduce(group.get(), view, HL_REDUCE_MEAN), "x is int32",
                      HL_ERROR_UNSUPPORTED));
  EXPECT_TRUE(x.is_row({1, 2}));
  HL_EXPECT_OK(hl_all_reduce(group.get(), c(x), HL_REDUCE_SUM));
  EXPECT_TRUE(x.is_row({1.0 * size, 2.0 * size}));
}

TEST_P(Groups, CallsThatDifferFailOnAll) {
  if (size == 1) GTEST_SKIP() << "one rank agrees with itself";
  TestMatrix<float> x = row_of<float>(device(), {1, 2});
  hl_view view = c(x);
  if (rank == 0) view.cols = 1;
  EXPECT_TRUE(refused(hl_all_reduce(group.get(), view, HL_REDUCE_SUM), "in x.cols, from 1 to 2"));
  EXPECT_TRUE(refused(hl_broadcast(group.get(), c(x), rank), "the ranks differ in root, from 0"));
  EXPECT_TRUE(refused(rank == 0 ? hl_broadcast(group.get(), c(x), 0)
                                : hl_all_reduce(group.get(), c(x), HL_REDUCE_SUM),
                      "the ranks differ in the function"));
  EXPECT_TRUE(x.is_row({1, 2}));
}

TEST_P(Groups, NullsAreRefused) {
  hl_group* made = group.get();
  EXPECT_TRUE(refused(hl_group_create(ctx(), &made, MPI_COMM_NULL), "MPI_COMM_NULL"));
  EXPECT_EQ(made, nullptr);
  EXPECT_TRUE(refused(hl_group_from_nccl(ctx(), &made, nullptr), "communicator is null"));
  EXPECT_TRUE(refused(hl_broadcast(nullptr, {}, 0), "group is null"));
  EXPECT_TRUE(refused(hl_group_rank(group.get(), nullptr), "rank is null"));
}

TEST_P(Groups, TheCallersNcclCommunicatorIsOnlyBorrowed) {
  hl_group* made = nullptr;
  if (!on_gpu()) {
    EXPECT_TRUE(refused(hl_group_from_nccl(ctx(), &made, group.get()), "NCCL needs a CUDA device"));
    return;
  }
  void* nccl = dlopen("libnccl.so.2", RTLD_NOW);
  const auto init =
      reinterpret_cast<int (*)(void**, int, const int*)>(dlsym(nccl, "ncclCommInitAll"));
  const auto destroy = reinterpret_cast<int (*)(void*)>(dlsym(nccl, "ncclCommDestroy"));
  void* alone = nullptr;
  ASSERT_EQ(init(&alone, 1, &rank), 0);
  HL_ASSERT_OK(hl_group_from_nccl(ctx(), &made, alone));
  int members = 0;
  HL_EXPECT_OK(hl_group_size(made, &members));
  EXPECT_EQ(members, 1);
  TestMatrix<half> x = row_of<half>(device(), {1, 2});
  HL_EXPECT_OK(hl_all_reduce(made, c(x), HL_REDUCE_MEAN));
  HL_EXPECT_OK(hl_broadcast(made, c(x), 0));
  EXPECT_TRUE(x.is_row({1, 2}));
  hl_group_destroy(made);
  EXPECT_EQ(destroy(alone), 0);
}

TEST_P(Groups, TheClassWorksOnPartOfTheWorld) {
  MPI_Comm half_of_world = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half_of_world);
  const Group part(device().context(), half_of_world);
  MPI_Comm_free(&half_of_world);
  EXPECT_EQ(part.rank(), rank / 2);
  EXPECT_EQ(part.size(), (size + 1 - rank % 2) / 2);
  Vector<int> x({1, rank}, device().context());
  part.all_reduce(x.segment(0, 1));
  part.broadcast(x);
  EXPECT_THAT(x.to_host(), ElementsAre(part.size(), rank % 2));

  Vector<int> foreign(2, Device("cpu"));
  EXPECT_THAT(error_of([&] { part.all_reduce(part.rank() == 0 ? foreign : x); }),
              HasSubstr(part.rank() == 0 ? "not in the group's context" : "failed on rank 0"));
}

TEST_P(Groups, AnExceptionFreesNoCommunicator) {
  const int before = freed_communicators;
  EXPECT_EQ(error_of([&] {
              const Group all(device().context(), MPI_COMM_WORLD);
              throw Error("alone");
            }),
            "alone");
  EXPECT_EQ(freed_communicators, before);
  group.reset();
  EXPECT_EQ(freed_communicators, before + 1);
}

TEST_P(Groups, ARecordingReplaysThemAndOutlivesTheGroup) {
  const Device& context = device().context();
  Matrix<half> x(2, 3, context);
  const Recording recording(context, [&, all = Group(context, MPI_COMM_WORLD)] {
    x += 1;
    all.all_reduce(x.col_range(0, 2));
    x.col(2).copy_from(x.col(0));
  });
  recording.replay();
  std::vector<float> values;
  for (const half value : x.to_host()) values.push_back(value);
  EXPECT_THAT(values, Each((size + 1) * size));
}

}  // namespace
}  // namespace hl::test

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
