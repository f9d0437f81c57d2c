#include "hl/test/c_support.h"
#include "hl_matrix.h"

namespace hl::test {
namespace {

using testing::ElementsAre;

HL_TEST_ON_EACH_DEVICE(Gather);

TEST_P(Gather, RowsOfAnyTypeAndLayout) {
  Random random(1);
  for_each_type([&](auto element) {
    using T = decltype(element);
    for (int trial = 0; trial < 40; ++trial) {
      const Layout shape = trial == 0 ? Layout{0, 3} : random.shape(trial < 3 ? 600000 : 20000);
      const int available = trial == 1 ? 0 : random.size(std::max(1, 20000 / shape.cols));
      const auto x = whole_numbers<T>(device(), random.layout(available, shape.cols), random, 120);
      const TestMatrix<int> indices(device(), random.layout(shape.rows, 1),
                                    [&](int, int) { return random.between(-1, available - 1); });
      TestMatrix<T> out(device(), random.layout(shape.rows, shape.cols));
      HL_ASSERT_OK(hl_gather_rows(ctx(), c(out), c(x), c(indices)));
      ASSERT_TRUE(out.is([&](int i, int j) {
        const int index = indices.stored(i, 0);
        return index == -1 ? 0 : x(index, j);
      }));
    }
  });
}

TEST_P(Gather, AVectorGivesOneElementForEachIndex) {
  const Device device(name());
  const Vector<int> x({10, 20, 30}, device);
  Vector<int> out(4, device);
  gather_rows(out, x, Vector<int>({2, -1, 0, 2}, device));
  EXPECT_THAT(out.to_host(), ElementsAre(30, 0, 10, 30));
  gather_rows(out, Matrix<int>({{1, 2, 3, 4}, {5, 6, 7, 8}}, device), Vector<int>({1}, device));
  EXPECT_THAT(out.to_host(), ElementsAre(5, 6, 7, 8));
}

TEST_P(Gather, AnIndexOutOfRangeIsNamed) {
  const TestMatrix<float> x(device(), {3, 5});
  const TestMatrix<float> out(device(), {4, 5});
  for (const int bad : {3, -2, INT32_MAX, INT32_MIN}) {
    const TestMatrix<int> indices(device(), {4, 1}, [&](int i, int) { return i == 2 ? bad : 0; });
    const hl_status status = hl_gather_rows(ctx(), c(out), c(x), c(indices));
    EXPECT_TRUE(refused(on_gpu() ? hl_synchronize(ctx()) : status,
                        detail::text("a row of x nor -1: ", bad, " in row 2")));
  }
}

}  // namespace
}  // namespace hl::test
