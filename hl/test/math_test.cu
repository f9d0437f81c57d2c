// The ulp bounds of docs/numerics.md, against the C library in long double.
// HL_TEST_HUGE=1 takes many more points, and prints the largest errors.

#include <cstdio>

#include "hl/core/dtype.h"
#include "hl/parity/format.h"
#include "hl/test/support.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_TARGET(MathFunction);

// Special values, then any bits at all, and the ranges in which the functions change most.
template <class T>
std::vector<double> arguments(uint32_t seed) {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  std::vector<double> values = {0.0,
                                -0.0,
                                1,
                                -1,
                                kInf,
                                -kInf,
                                kNan,
                                89,
                                100,
                                -104,
                                -202,
                                88.7228,
                                Limits::max(),
                                Limits::lowest(),
                                Limits::min(),
                                Limits::denorm_min()};
  Random random(seed);
  for (int i = 0; i < (requested("HL_TEST_HUGE") ? 250000 : 4000); ++i) {
    values.insert(values.end(),
                  {detail::bit_cast<T>(static_cast<Bits>(random.bits())), random.uniform(-1, 1),
                   random.uniform(-11, 11), random.uniform(-110, 110)});
  }
  return values;
}

template <class T, class Op, class Reference>
void check(harness::Device& device, const char* name, double bound, Op op, Reference reference) {
  const auto x = row_of<T>(device, arguments<T>(1));
  const auto y = row_of<T>(device, arguments<T>(2));
  TestMatrix<T> out(device, {1, x.cols()});
  hl::apply(op, out.view(), x.view(), y.view());
  double worst = 0;
  EXPECT_TRUE(out.all([&](int, int j, T got) {
    const double error = parity::Format(dtype_of<T>).ulps_between(got, reference(x(0, j), y(0, j)));
    worst = std::max(worst, error);
    if (error <= bound) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << name << "(" << x(0, j) << ") is " << got << ", " << error << " ulp off";
  }));
  if (requested("HL_TEST_HUGE")) {
    std::printf("%s %s: %.2f ulp\n", name, sizeof(T) == 4 ? "float" : "double", worst);
  }
}

#define HL_BOUND(name, float_ulps, double_ulps, call, formula)                                \
  struct name##_of {                                                                          \
    template <class T>                                                                        \
    HL_HOST_DEVICE void operator()(T& out, T x, [[maybe_unused]] T y) const {                 \
      out = call;                                                                             \
    }                                                                                         \
  };                                                                                          \
  TEST_P(MathFunction, name) {                                                                \
    const auto exact = [](long double x, [[maybe_unused]] long double y) { return formula; }; \
    check<float>(device(), #name, float_ulps, name##_of{}, exact);                            \
    check<double>(device(), #name, double_ulps, name##_of{}, exact);                          \
  }
#define HL_LIBM_BOUND(name, float_ulps, double_ulps) \
  HL_BOUND(name, float_ulps, double_ulps, hl::name(x), std::name(x))

HL_LIBM_BOUND(exp, 2, 4)
HL_LIBM_BOUND(exp2, 4, 4)
HL_LIBM_BOUND(expm1, 4, 4)
HL_LIBM_BOUND(log, 4, 4)
HL_LIBM_BOUND(log2, 4, 4)
HL_LIBM_BOUND(log1p, 4, 4)
HL_LIBM_BOUND(sin, 4, 4)
HL_LIBM_BOUND(cos, 4, 4)
HL_LIBM_BOUND(atan, 4, 4)
HL_LIBM_BOUND(tanh, 3, 4)
HL_LIBM_BOUND(erf, 5, 4)
HL_LIBM_BOUND(erfc, 7, 5)
HL_LIBM_BOUND(sqrt, 0.501, 0.501)
HL_LIBM_BOUND(floor, 0, 0)
HL_LIBM_BOUND(ceil, 0, 0)
HL_LIBM_BOUND(rint, 0, 0)
HL_LIBM_BOUND(abs, 0, 0)
HL_BOUND(pow, 4, 4, hl::pow(x, y), std::pow(x, y))
HL_BOUND(rsqrt, 2, 2, hl::rsqrt(x), 1 / std::sqrt(x))
HL_BOUND(sigmoid, 5, 5, hl::sigmoid(x), 1 / (1 + std::exp(-x)))
HL_BOUND(softplus, 5, 5, hl::softplus(x), x > 1000 ? x : std::log1p(std::exp(x)))
// In double, the rounding of x / sqrt(2) is amplified by x^2.
HL_BOUND(normal_cdf, 9, 2000, hl::normal_cdf(x), std::erfc(-x / std::sqrt(2.0L)) / 2)

TEST(MathTypes, IntegersAndLiteralsMix) {
  static_assert(std::is_same_v<decltype(hl::max(1.0F, 0)), float>);
  static_assert(std::is_same_v<decltype(hl::pow(1.0F, 2)), float>);
  static_assert(std::is_same_v<decltype(hl::exp(half(1))), float>);
  EXPECT_EQ(lowest<half>, -kInf);
  EXPECT_EQ(hl::sqrt(2), std::sqrt(2.0));
  EXPECT_EQ(hl::min(3, -4), -4);
  EXPECT_EQ(hl::clamp(2.5F, 0, 1), 1);
}

}  // namespace
}  // namespace hl::test
