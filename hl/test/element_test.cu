// Every 16-bit value widens exactly, and every boundary between two of them rounds to even.

#include "hl/test/support.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_TARGET(Element);

// The value that the bits spell, taking the top exponent as one more finite one.
template <class T>
double spelled(int bits) {
  constexpr int kFraction = std::is_same_v<T, half> ? 10 : 7;
  constexpr int kBias = (1 << (14 - kFraction)) - 1;
  const int exponent = (bits & 0x7fff) >> kFraction;
  const int significand = (bits & ((1 << kFraction) - 1)) + (exponent > 0 ? 1 << kFraction : 0);
  return std::ldexp(bits >= 0x8000 ? -significand : significand,
                    std::max(exponent, 1) - kBias - kFraction);
}

template <class T>
constexpr int kInfinityBits = std::is_same_v<T, half> ? 0x7c00 : 0x7f80;

template <class T>
double value_of(int bits) {
  if ((bits & 0x7fff) < kInfinityBits<T>) return spelled<T>(bits);
  return (bits & 0x7fff) == kInfinityBits<T> ? spelled<T>(bits) * kInf : kNan;
}

template <class T>
void check_widening(harness::Device& device) {
  const TestMatrix<T> all(device, {1, 65536},
                          [](int, int j) { return detail::bit_cast<T>(static_cast<uint16_t>(j)); });
  TestMatrix<float> wide(device, {1, 65536});
  hl::apply(binary::copy{}, wide.view(), all.view());
  EXPECT_TRUE(wide.is([](int, int j) { return value_of<T>(j); }));
}

// Rows: just short of the midpoint to the next value, on it, and just past it; then their
// negatives.
template <class T>
void check_rounding(harness::Device& device) {
  const Layout layout{6, kInfinityBits<T>};
  const auto sign = [](int i) { return i < 3 ? 0 : 0x8000; };
  const TestMatrix<float> wide(device, layout, [&](int i, int j) {
    const auto middle =
        static_cast<float>((spelled<T>(sign(i) + j) + spelled<T>(sign(i) + j + 1)) / 2);
    return std::nextafter(middle, static_cast<float>(i % 3) * middle);
  });
  TestMatrix<T> narrow(device, layout);
  hl::apply(binary::copy{}, narrow.view(), wide.view());
  EXPECT_TRUE(narrow.all([&](int i, int j, T got) {
    const int wanted = sign(i) + j + (i % 3 == 1 ? j % 2 : i % 3 / 2);
    return got.bits == wanted ? testing::AssertionSuccess()
                              : testing::AssertionFailure() << got.bits << " for " << wanted;
  }));

  const TestMatrix<float> special(device, {1, 4}, [](int, int j) {
    constexpr uint32_t kBits[] = {0x7f800001, 0xffffffff, 0x7f7fffff, 0xff800000};
    return detail::bit_cast<float>(kBits[j]);
  });
  TestMatrix<T> rounded(device, {1, 4});
  hl::apply(binary::copy{}, rounded.view(), special.view());
  EXPECT_TRUE(rounded.is_row({kNan, kNan, kInf, -kInf}));
}

TEST_P(Element, Half) {
  check_widening<half>(device());
  check_rounding<half>(device());
}

TEST_P(Element, Bfloat16) {
  check_widening<bfloat16>(device());
  check_rounding<bfloat16>(device());
}

}  // namespace
}  // namespace hl::test
