// What the CPU engines promise their host program.

#include <omp.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <climits>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>
#include <thread>

#include "hl/runtime/cgroup.h"
#include "hl/test/support.h"

namespace {

std::atomic<int64_t> aligned_bytes_allocated{0};

}  // namespace

// Scratch memory is the only over-aligned allocation in this program.
void* operator new(size_t bytes, std::align_val_t alignment) {
  aligned_bytes_allocated += static_cast<int64_t>(bytes);
  return std::aligned_alloc(static_cast<size_t>(alignment), bytes);
}

void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }

void operator delete(void* memory, size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

namespace hl::test {
namespace {

constexpr int kLarge = 1 << 18;

size_t threads_used() {
  std::mutex mutex;
  std::set<std::thread::id> seen;
  std::vector<float> x(kLarge);
  for (size_t i = 0; i < x.size(); i += 1024) x[i] = 1;
  const auto note_thread = [&](float& a) {
    if (a == 0) return;
    const std::lock_guard lock(mutex);
    seen.insert(std::this_thread::get_id());
  };
  hl_cpu_apply_unary_op(note_thread, x.data(), 1, kLarge, kLarge);
  return seen.size();
}

class Threads : public testing::Test {
 protected:
  void SetUp() override { cpu::set_threads(3); }
  void TearDown() override { cpu::set_threads(0); }
};

TEST_F(Threads, CountBelongsToTheCallingThread) {
  EXPECT_EQ(threads_used(), 3);
  std::thread([] {
    cpu::set_threads(1);
    EXPECT_EQ(threads_used(), 1);
  }).join();
  EXPECT_EQ(cpu::threads(), 3);
  EXPECT_THAT(error_of([] { cpu::set_threads(-1); }), testing::HasSubstr("count is -1"));
}

TEST_F(Threads, DefaultRespectsAffinityAndQuota) {
  cpu::set_threads(0);
  cpu_set_t allowed;
  ASSERT_EQ(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
  EXPECT_EQ(cpu::threads(), std::min({CPU_COUNT(&allowed), omp_get_max_threads(),
                                      cpu::cgroup_cpu_limit().value_or(INT_MAX)}));
}

TEST_F(Threads, DoNotNest) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
  EXPECT_EQ(threads_used(), 1);
  omp_set_max_active_levels(1);
}

TEST_F(Threads, SurviveFork) {
  ASSERT_EQ(threads_used(), 3);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(threads_used() == 3 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(threads_used(), 3);
}

TEST_F(Threads, PassOnAnError) {
  std::vector<float> x(kLarge);
  std::vector<float> fixed(kLarge);
  fixed.back() = 1;
  const auto moves = [](float& a, float& b) { a = std::exchange(b, 0); };
  EXPECT_THAT(error_of([&] {
                hl_cpu_apply_binary_op(moves, x.data(), std::as_const(fixed).data(), 1, kLarge, 0,
                                       0);
              }),
              testing::HasSubstr("changed B"));
  EXPECT_EQ(fixed.back(), 1);
}

TEST_F(Threads, FollowTheCallersRoundingModeAndLeaveIt) {
  ASSERT_EQ(threads_used(), 3);
  std::vector<float> x(kLarge, 1);
  std::fesetround(FE_UPWARD);
  hl_cpu_apply_unary_op(unary::add_scalar{1e-20}, x.data(), 1, kLarge, kLarge);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_THAT(x, testing::Each(std::nextafter(1.0F, 2.0F)));
}

TEST(Scratch, IsSmallAndAllocatedOnce) {
  for (const Layout shape :
       {Layout{4000, 1000}, {500000, 7}, {500000, 2}, {7, 500000}, {200, 20000}}) {
    for (const int threads : {1, 64}) {
      std::thread([&] {
        cpu::set_threads(threads);
        const std::vector<float> x(static_cast<size_t>(shape.rows) * shape.cols, 1);
        std::vector<float> out(500000);
        const auto allocated_by_calls = [&] {
          const int64_t before = aligned_bytes_allocated;
          hl_cpu_matrix_column_op(aggregate::variance{}, map::identity{}, saver::assign{},
                                  shape.rows, shape.cols, out.data(), x.data(), shape.cols);
          hl_cpu_matrix_row_op(aggregate::variance{}, map::identity{}, saver::assign{}, shape.rows,
                               shape.cols, out.data(), 1, x.data(), shape.cols);
          return aligned_bytes_allocated - before;
        };
        EXPECT_LT(allocated_by_calls(), x.size() * sizeof(float) / 100 + (4 << 20));
        EXPECT_EQ(allocated_by_calls(), 0);
      }).join();
    }
  }
}

// Each matrix starts or ends at a page that cannot be read.
template <class T>
void check_against_guard_pages() {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t usable = 16 * page;
  auto* region = static_cast<char*>(
      mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(region + page, usable, PROT_READ | PROT_WRITE), 0);
  Random random(1);
  for (int trial = 0; trial < 400; ++trial) {
    const Layout shape = random.shape(1500);
    const int ld = shape.cols + random.between(0, 2);
    const size_t count = static_cast<size_t>(shape.rows - 1) * ld + shape.cols;
    T* x = reinterpret_cast<T*>(region + page) + (trial % 2 == 0 ? 0 : usable / sizeof(T) - count);
    std::fill_n(x, count, T(0));
    hl_cpu_apply_unary_op(unary::add_scalar{1}, x, shape.rows, shape.cols, ld);
    std::vector<float> by_row(shape.rows);
    std::vector<float> by_column(shape.cols);
    hl_cpu_matrix_row_op(aggregate::sum{}, map::identity{}, saver::assign{}, shape.rows, shape.cols,
                         by_row.data(), 1, x, ld);
    hl_cpu_matrix_column_op(aggregate::sum{}, map::identity{}, saver::assign{}, shape.rows,
                            shape.cols, by_column.data(), x, ld);
    ASSERT_THAT(by_row, testing::Each(shape.cols));
    ASSERT_THAT(by_column, testing::Each(shape.rows));
  }
  munmap(region, usable + 2 * page);
}

TEST(Bounds, NothingOutsideAnOperandIsRead) {
  for (const cpu::Isa isa : {cpu::Isa::baseline, cpu::Isa::avx2, cpu::Isa::avx512}) {
    if (isa > cpu::best_isa()) break;
    cpu::set_isa(isa);
    check_against_guard_pages<float>();
    check_against_guard_pages<double>();
    check_against_guard_pages<half>();
  }
}

std::optional<int> limit_with(const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = testing::TempDir() + "hl_cgroup_" + std::to_string(getpid());
  for (const auto& [name, text] : files) {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const std::optional<int> limit = cpu::cgroup_cpu_limit(root);
  remove_all(root);
  return limit;
}

TEST(Cgroup, TheTightestQuotaAboveTheProcessCounts) {
  EXPECT_EQ(limit_with({}), std::nullopt);
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000\n"}}),
            std::nullopt);
  EXPECT_EQ(
      limit_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "50000 100000\n"}}), 1);
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "0::/a/b:c\n"},
                        {"sys/fs/cgroup/a/cpu.max", "450000 100000\n"},
                        {"sys/fs/cgroup/a/b:c/cpu.max", "800000 100000\n"}}),
            4);
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/docker/1\n0::/\n"},
                        {"sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000\n"},
                        {"sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "400000\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
            4);
}

}  // namespace
}  // namespace hl::test
