// What a functor's text may say, and what happens when it says something else.

#include <regex>

#include "hl/test/text_samples.h"
#include "hl/test/text_support.h"

namespace hl::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

HL_TEST_ON_EACH_TEXT_DEVICE(TextLanguage);

TEST_P(TextLanguage, MathFunctionsAndConstants) {
  const TextFunctor f("T& y, T x, int which", samples_body());
  const auto count = static_cast<int>(text_samples().size());
  const TestMatrix<int> which(device(), {count, 1}, [](int i, int) { return i; });
  const auto check = [&](auto element) {
    using T = decltype(element);
    Random random(5);
    const auto x = uniform<T>(device(), {1, 50}, random, 0.1, 0.9);
    TestMatrix<T> y(device(), {count, 50});
    HL_ASSERT_OK(apply(f, {c(y), c(x), c(which)}));
    const auto wanted = [&](int i, int j) { return text_samples()[i].value(x(0, j)); };
    EXPECT_TRUE(y.is_near(
        wanted, [&](int i, int j) { return 16 * epsilon<T>() * std::abs(wanted(i, j)); }));
  };
  check(float{});
  check(double{});
}

// On a CPU these are hl's own.
TEST_P(TextLanguage, TheFunctionsOfActivationsOverAllFloats) {
  const TextFunctor f("T& a, T& b, T& c, T& d, T& e, T& f, T& g, T& h, T& k, T x",
                      "a = exp(x); b = expm1(x); c = log(x); d = log1p(x); e = tanh(x);"
                      "f = exp2(x); g = log2(x); h = erf(x); k = erfc(x);");
  using Exact = double (*)(double);
  const Exact exact[] = {std::exp,  std::expm1, std::log, std::log1p, std::tanh,
                         std::exp2, std::log2,  std::erf, std::erfc};
  constexpr int kCount = 200000;
  const std::vector<double> specials = {0, -0.0, 1, -1, kInf, -kInf, kNan, 0x1p-149, 0.75};
  Random random(8);
  const TestMatrix<float> x(device(), {1, kCount}, [&](int, int j) -> double {
    if (j < static_cast<int>(specials.size())) return specials[j];
    if (j % 3 == 0) return detail::bit_cast<float>(static_cast<uint32_t>(random.bits()));
    return j % 3 == 1 ? random.uniform(-1.5, 1.5) : random.uniform(-12, 12);
  });
  TestMatrix<float> y(device(), {std::size(exact), kCount});
  std::vector<hl_view> views(y.rows() + 1, c(x));
  for (int i = 0; i < y.rows(); ++i) views[i] = detail::block_of(c(y), i, 0, 1, kCount);
  HL_ASSERT_OK(apply(f, views));
  const auto wanted = [&](int i, int j) { return static_cast<float>(exact[i](x(0, j))); };
  EXPECT_TRUE(y.is_near(wanted, [&](int i, int j) {
    return (i < 7 ? 3 : 8) * std::max(epsilon<float>() * std::abs(wanted(i, j)), 0x1p-149);
  }));
}

TEST_P(TextLanguage, PowersOfEachKindOfBaseAndExponent) {
  std::vector<double> values = {0, 1, 2, 3, 0.5, 1.0001, 0x1p-140, 0x1p24, 1e30, kInf, kNan};
  Random random(9);
  for (int i = 0; i < 100; ++i) values.push_back(std::exp(random.uniform(-5, 5)));
  for (size_t i = values.size(); i-- > 0;) values.push_back(-values[i]);
  const auto exponents = row_of<float>(device(), values);
  const int count = exponents.cols();
  const TestMatrix<float> bases(device(), {count, 1}, [&](int i, int) { return values[i]; });
  TestMatrix<float> y(device(), {count, count});
  HL_ASSERT_OK(
      apply(TextFunctor("T& y, T a, T b", "y = pow(a, b);"), {c(y), c(bases), c(exponents)}));
  const auto wanted = [&](int i, int j) {
    return static_cast<float>(std::pow(bases(i, 0), exponents(0, j)));
  };
  EXPECT_TRUE(y.is_near(wanted, [&](int i, int j) {
    return 8 * std::max(epsilon<float>() * std::abs(wanted(i, j)), 0x1p-149);
  }));
}

TEST_P(TextLanguage, StatementsMacrosAndWordsThatOpenclReserves) {
  const TextFunctor f("\xef\xbb\xbfT &y /* out */,\r\n\tT global // in", kAwkwardBody);
  const TestMatrix<float> x(device(), {1, 100}, [](int, int j) { return j; });
  TestMatrix<float> y(device(), {1, 100});
  HL_ASSERT_OK(apply(f, {c(y), c(x)}));
  EXPECT_TRUE(y.is([](int, int j) { return 6 * j + 3; }));
}

TEST_P(TextLanguage, SubnormalsAreKeptAndDivisionIsRounded) {
  const auto x = row_of<float>(device(), {0x1p-130, 1, 10});
  TestMatrix<float> y(device(), {1, 3});
  HL_ASSERT_OK(apply(TextFunctor("T& y, T x", "y = x / p[0];"), {c(y), c(x)}, {3}));
  EXPECT_TRUE(y.is([&](int, int j) { return x.stored(0, j) / 3; }));
}

TEST_P(TextLanguage, ACompileErrorPointsAtTheUsersLine) {
  TestMatrix<float> y(device(), {1, 1}, [](int, int) { return 7; });
  const TestMatrix<float> x(device(), {1, 1});
  const TextFunctor misspelt("T& y, T x", "T twice = 2 * x;\n\ny = twise;");
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_TRUE(refused(apply(misspelt, {c(y), c(x)}), "twise", HL_ERROR_COMPILE));
    EXPECT_THAT(hl_last_error(), ContainsRegex("body[(:]3[):]"));
  }
  // These would lose a write, or change what the caller called const.
  for (const char* body : {"T y = x;", "x = 1;"}) {
    EXPECT_TRUE(refused(apply(TextFunctor("T& y, const T& x", body), {c(y), c(x)}), "body",
                        HL_ERROR_COMPILE));
  }
  const TextAggregate sum("T x", "T s", "", "s = x;", "\ns += other.t;", "out = s;");
  EXPECT_EQ(run(hl_functor_reduce_rows, sum.functor(), {c(y), c(x)}), HL_ERROR_COMPILE);
  EXPECT_THAT(hl_last_error(), ContainsRegex("merge[(:]2[):]"));
  EXPECT_TRUE(y.is_all(7));
}

std::string problem_with(const std::string& parameters) {
  return error_of([&] { const TextFunctor f(parameters, ""); });
}

TEST(TextParser, NamesWhatIsWrong) {
  EXPECT_EQ(problem_with("T& a T b"),
            "hl_functor_create: parameters is \"T& a T b\": expected a comma, but found T");
  EXPECT_THAT(problem_with(""), HasSubstr("expected T, float, double or int at the end"));
  EXPECT_THAT(problem_with("T& a,"), HasSubstr("at the end"));
  EXPECT_THAT(problem_with("T& a, long b"), HasSubstr("but found long"));
  EXPECT_THAT(problem_with("T* a"), HasSubstr("expected a name, but found *"));
  EXPECT_THAT(problem_with("T& 1a"), HasSubstr("expected a name"));
  EXPECT_THAT(problem_with("T& \xce\xb1"), HasSubstr("not ASCII"));
  EXPECT_THAT(problem_with("T a, T const& b"), HasSubstr("the functor writes nothing"));
  for (const char* name : {"a", "p", "T", "hl_0"}) {
    EXPECT_THAT(problem_with(detail::text("T& a, T ", name)), HasSubstr("is taken"));
  }
  std::string many = "T& x";
  for (int i = 0; i < 16; ++i) many += detail::text(", T x", i);
  EXPECT_THAT(problem_with(many), HasSubstr("at most 16"));
  EXPECT_THAT(problem_with(std::string(2 << 20, ' ')), HasSubstr("the limit is 1048576"));

  hl_functor* f = nullptr;
  EXPECT_TRUE(refused(hl_functor_create(&f, "T& a", nullptr), "body is null"));
  EXPECT_TRUE(refused(hl_functor_create(nullptr, "T& a", ""), "out is null"));
  const auto aggregate = [&](const char* inputs, const char* state) {
    return hl_functor_create_aggregate(&f, inputs, state, nullptr, "", "", "");
  };
  EXPECT_TRUE(refused(aggregate("T& x", "T s"), "x may not be a reference"));
  EXPECT_TRUE(refused(aggregate("T x, T y, T z", "T s"), "at most 2"));
  EXPECT_TRUE(refused(aggregate("T x", "T x"), "the name x is taken"));
  EXPECT_TRUE(refused(aggregate("T x", "int count"), "the name count is taken"));
  EXPECT_TRUE(refused(aggregate("T x", "T s = 0"), "expected a comma, but found ="));
  EXPECT_EQ(f, nullptr);
}

// The grammar again, as a regular expression, on strings of its own pieces and of noise.
TEST(TextParser, AcceptsExactlyTheGrammar) {
  const std::string one = "( *const +)? *(T|int|float)( +const)?( *& *| +)([a-d][a-zT0-9]*) *";
  const std::regex grammar(detail::text(one, "(,", one, ")*"));
  const std::vector<std::string> pieces = {"T ", "int ", "float ", "&", " ", ", T ", ","};
  Random random(6);
  int accepted = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    std::string given = random.one_in(8) ? "" : "T& a";
    for (int i = random.between(0, 6); i > 0; --i) {
      if (random.one_in(3)) {
        given += detail::text('b', i, ' ');
      } else if (random.one_in(12)) {
        given += detail::text(' ', static_cast<char>(random.between(123, 255)), ' ');
      } else {
        given += pieces[random.between(0, static_cast<int>(pieces.size()) - 1)];
      }
    }
    const bool valid = std::regex_match(given, grammar) && given.contains('&');
    hl_functor* f = nullptr;
    ASSERT_EQ(hl_functor_create(&f, given.c_str(), ""), valid ? HL_OK : HL_ERROR_ARGUMENT) << given;
    hl_functor_destroy(f);
    accepted += valid ? 1 : 0;
  }
  EXPECT_GT(accepted, 2000);
}

}  // namespace
}  // namespace hl::test
