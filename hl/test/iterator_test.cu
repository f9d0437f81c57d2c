// The standard algorithms and Thrust's, on matrices where they are.

#include <algorithm>
#include <numeric>

#include "hl/test/c_support.h"
#include "hl_matrix.h"

#ifdef __CUDACC__
#include <thrust/functional.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include "hl_thrust.cuh"
#endif

namespace hl::test {

TEST(Iterators, ServeTheStandardAlgorithms) {
  Matrix<int> x(3, 4, Device("cpu"));
  std::iota(x.begin(), x.end(), 0);
  std::reverse(x.row(1).begin(), x.row(1).end());
  const Matrix<int>& fixed = x;
  static_assert(std::is_same_v<decltype(fixed.begin()), const int*>);
  EXPECT_EQ(std::vector(fixed.begin(), fixed.end()),
            (std::vector{0, 1, 2, 3, 7, 6, 5, 4, 8, 9, 10, 11}));
  EXPECT_EQ(std::accumulate(x.row_range(1, 2).begin(), x.row_range(1, 2).end(), 0), 60);
  EXPECT_THAT(error_of([&] { x.col(1).begin(); }), testing::HasSubstr("rows have gaps"));
  const Array<double> none(Device("cpu"));
  EXPECT_EQ(none.begin(), none.end());
}

#ifdef __CUDACC__

struct Square {
  __host__ __device__ float operator()(float x) const { return x * x; }
};

struct Scatter {
  __host__ __device__ float operator()(int i) const {
    return static_cast<float>(i * 7919 % 100000);
  }
};

struct Difference {
  __host__ __device__ float operator()(thrust::tuple<float, int> both) const {
    return thrust::get<0>(both) - static_cast<float>(thrust::get<1>(both));
  }
};

using Thrust = OnGpuOnly;

TEST_F(Thrust, WorksInOrderWithHlAndFromItsPool) {
  constexpr int kCount = 100000;
  const Device& on = device().context();
  const auto counting = thrust::make_counting_iterator(0);
  Vector<float> x(kCount, on);
  const Array<int> picks({3, 1, 3}, on);
  const hl_memory_stats before = on.memory_stats();
  thrust::transform(thrust_policy(on), counting, counting + kCount, x.begin(), Scatter{});
  x += 1;
  thrust::sort(thrust_policy(on), x.begin(), x.end());
  const auto picked = thrust::make_permutation_iterator(
      thrust::make_transform_iterator(x.begin(), Square{}), picks.begin());
  EXPECT_EQ(thrust::reduce(thrust_policy(on), picked, picked + picks.size()), 16 + 4 + 16);
  EXPECT_GT(on.memory_stats().allocations, before.allocations);
  EXPECT_EQ(on.memory_stats().bytes, before.bytes);

  const auto both = thrust::make_zip_iterator(thrust::make_tuple(x.begin(), counting));
  thrust::transform(thrust_policy(on), both, both + kCount, x.begin(), Difference{});
  EXPECT_EQ(x.to_host(), std::vector<float>(kCount, 1));
}

TEST(ThrustPolicy, NeedsACudaDevice) {
  EXPECT_THAT(error_of([] { thrust_policy(Device("cpu")); }), testing::HasSubstr("no CUDA device"));
}

#endif

}  // namespace hl::test
