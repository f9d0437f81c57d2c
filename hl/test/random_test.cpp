#include <array>

#include "hl/ops/distribution.h"
#include "hl/test/c_support.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_TARGET(RandomFill);

using Words = std::array<uint32_t, 4>;

// Philox4x32-10, from its definition.
Words philox(uint64_t seed, uint64_t block) {
  Words x = {static_cast<uint32_t>(block), static_cast<uint32_t>(block >> 32), 0, 0};
  for (uint32_t round = 0; round < 10; ++round) {
    const uint32_t key_low = static_cast<uint32_t>(seed) + round * 0x9e3779b9U;
    const uint32_t key_high = static_cast<uint32_t>(seed >> 32) + round * 0xbb67ae85U;
    const uint64_t first = uint64_t{0xd2511f53} * x[0];
    const uint64_t second = uint64_t{0xcd9e8d57} * x[2];
    x = {static_cast<uint32_t>(second >> 32) ^ x[1] ^ key_low, static_cast<uint32_t>(second),
         static_cast<uint32_t>(first >> 32) ^ x[3] ^ key_high, static_cast<uint32_t>(first)};
  }
  return x;
}

uint32_t word_at(uint64_t seed, uint64_t position) {
  return philox(seed, position / 4)[position % 4];
}

double unit_at(uint64_t seed, uint64_t position, bool wide) {
  if (!wide) return std::ldexp(word_at(seed, position) >> 8, -24);
  const Words words = philox(seed, position / 2);
  const uint64_t bits =
      uint64_t{words[position % 2 * 2] >> 5} << 26 | words[position % 2 * 2 + 1] >> 6;
  return std::ldexp(static_cast<double>(bits), -53);
}

TEST(Philox, TheReferenceGivesThePublishedAnswer) {
  EXPECT_EQ(philox(0, 0), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
}

// Calls check(out, seed, offset) for matrices of each type and many layouts.
template <class Check>
void for_many_fills(harness::Device& device, Check check) {
  Random random(1);
  for_each_floating_type([&](auto element) {
    for (int trial = 0; trial < 24 && !testing::Test::HasFailure(); ++trial) {
      const Layout shape = trial == 0 ? Layout{1, 3} : random.shape(trial < 3 ? 60000 : 2000);
      TestMatrix<decltype(element)> out(device, random.layout(shape.rows, shape.cols));
      // The last two pass the ends of the counter's low word, and of the stream.
      const uint64_t offsets[] = {0, random.bits(), (uint64_t{1} << 34) - 70, ~uint64_t{70}};
      check(out, random.bits(), offsets[trial % 4]);
    }
  });
}

TEST_P(RandomFill, UniformIsTheStreamCutToTheType) {
  for_many_fills(device(), [&](auto& out, uint64_t seed, uint64_t offset) {
    using T = std::remove_pointer_t<decltype(out.data())>;
    HL_ASSERT_OK(hl_rand_uniform(ctx(), c(out), seed, offset));
    EXPECT_TRUE(out.is([&](int i, int j) {
      const double unit = unit_at(seed, offset + i * out.cols() + j, sizeof(T) == 8);
      const double step = std::ldexp(epsilon<T>(), unit > 0 ? std::ilogb(unit) : 0);
      return std::floor(unit / step) * step;
    }));
  });
}

TEST_P(RandomFill, NormalIsTheBoxMullerTransform) {
  for_many_fills(device(), [&](auto& out, uint64_t seed, uint64_t offset) {
    using T = std::remove_pointer_t<decltype(out.data())>;
    constexpr bool kWide = sizeof(T) == 8;
    HL_ASSERT_OK(hl_rand_normal(ctx(), c(out), seed, offset, 1, 2));
    const auto expected = [&](int i, int j) {
      const uint64_t position = offset + i * out.cols() + j;
      const uint64_t even = position - position % 2;
      const double u = kWide ? unit_at(seed, even, true) + 0x1p-53
                             : static_cast<float>(word_at(seed, even) >> 1) * 0x1p-31F + 0x1p-32F;
      const double angle = M_PI * (2 * unit_at(seed, even + 1, kWide) - 1);
      return 1 + 2 * std::sqrt(-2 * std::log(u)) *
                     (position == even ? std::cos(angle) : std::sin(angle));
    };
    EXPECT_TRUE(out.is_near(expected, [&](int i, int j) {
      return 60 * epsilon<compute_t<T>>() + epsilon<T>() * std::abs(expected(i, j));
    }));
  });
}

TEST_P(RandomFill, BernoulliIsTheSameInEveryType) {
  for_many_fills(device(), [&](auto& out, uint64_t seed, uint64_t offset) {
    for (const double p : {0.0, 0.375, 1.0}) {
      HL_ASSERT_OK(hl_rand_bernoulli(ctx(), c(out), seed, offset, p));
      EXPECT_TRUE(out.is([&](int i, int j) {
        return word_at(seed, offset + i * out.cols() + j) < p * 0x1p32 ? 1.0F : 0.0F;
      }));
    }
  });
}

TEST_P(RandomFill, NormalHasTheRightMomentsAndTails) {
  constexpr int kCount = 1000000;
  TestMatrix<float> out(device(), {1, kCount});
  HL_ASSERT_OK(hl_rand_normal(ctx(), c(out), 7, 0, 0, 1));
  out.fetch();
  double sum = 0;
  double squares = 0;
  double beyond_three = 0;
  for (int j = 0; j < kCount; ++j) {
    sum += out(0, j);
    squares += out(0, j) * out(0, j);
    beyond_three += std::abs(out(0, j)) > 3 ? 1 : 0;
  }
  EXPECT_NEAR(sum / kCount, 0, 0.004);
  EXPECT_NEAR(squares / kCount, 1, 0.006);
  EXPECT_NEAR(beyond_three, 2700, 210);
}

TEST_P(RandomFill, BadParametersAreNamed) {
  const TestMatrix<float> out(device(), {1, 1});
  EXPECT_TRUE(refused(hl_rand_bernoulli(ctx(), c(out), 1, 0, 1.5), "p is 1.5"));
  EXPECT_TRUE(refused(hl_rand_bernoulli(ctx(), c(out), 1, 0, kNan), "p is nan"));
  EXPECT_TRUE(refused(hl_rand_normal(ctx(), c(out), 1, 0, 0, -1), "stddev is -1"));
}

TEST(Distribution, ExtremeBitsGiveValuesInRange) {
  for_each_floating_type([](auto element) {
    using T = decltype(element);
    for (const uint32_t word : {0U, ~0U}) {
      compute_t<T> values[4];
      distribution::uniform{}.draw<T>({{word, word, word, word}}, values);
      EXPECT_LT(static_cast<double>(static_cast<T>(values[0])), 1);
      distribution::normal{0, 1}.draw<T>({{word, word, word, word}}, values);
      EXPECT_TRUE(std::isfinite(values[0]) && std::isfinite(values[1]));
    }
  });
}

}  // namespace
}  // namespace hl::test
