// However a functor spells its parameters, no write is lost and no input is stored to.

#include <sys/mman.h>

#include <functional>

#include "hl/test/support.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_TARGET(Roles);

struct AllReferences {
  HL_HOST_DEVICE void operator()(float& a, float& b) const { a = b + 1; }
};
struct Forwarding {
  template <class A, class B>
  HL_HOST_DEVICE void operator()(A&& a, B&& b) const {
    b = a + 1;
  }
};
struct ForwardingBesideValue {
  template <class A>
  HL_HOST_DEVICE auto operator()(float a, A&& b) const {
    b = a + 1;
  }
};
struct Overloaded {
  HL_HOST_DEVICE void operator()(const float& a, float& b) const { b = a + 1; }
  template <class T>
  HL_HOST_DEVICE void operator()(const T& a, T& b, T step) const {
    b = a + step;
  }
};
struct NotConst {
  // NOLINTNEXTLINE(readability-make-member-function-const)
  HL_HOST_DEVICE void operator()(float a, float& b) noexcept { b = a + step; }
  float step = 1;
};
struct Variadic {
  template <class... T>
  HL_HOST_DEVICE void operator()(float a, T&... rest) const {
    ((rest = a + 1), ...);
  }
};
struct Swap {
  template <class T>
  HL_HOST_DEVICE void operator()(T& a, T& b) const {
    const T old = a;
    a = b;
    b = old;
  }
};
struct ReferenceBesideValue {
  HL_HOST_DEVICE void operator()(float& a, float& b, float c) const { a = b + c; }
};
struct SpecialForFloat {
  template <class T>
  HL_HOST_DEVICE void operator()(T& a, const T& b) const {
    a = b;
  }
  HL_HOST_DEVICE void operator()(float& a, float& b) const { b = a + 1; }
};
struct FinalSpecialForFloat final : SpecialForFloat {};
struct ChangesNegative {
  template <class T>
  HL_HOST_DEVICE void operator()(T& a, T& b, T c) const {
    a = b + c;
    if (b < 0) b = 0;
  }
};

template <class Op>
std::string roles_of(Op /*op*/) {
  std::string text;
  for (const int i : {0, 1}) text += "io?"[static_cast<int>(detail::Roles<Op, half, half>::of(i))];
  return text;
}

TEST(RoleOf, FollowsTheParameterTypes) {
  EXPECT_EQ(roles_of(binary::copy{}), "oi");
  EXPECT_EQ(roles_of(NotConst{}), "io");
  EXPECT_EQ(roles_of([](float& a, const double& b) { a = static_cast<float>(b); }), "oi");
  EXPECT_EQ(roles_of([](auto& a, const auto& b) { a = b; }), "oi");
  EXPECT_EQ(roles_of([](auto a, auto& b) { b = a; }), "io");
  EXPECT_EQ(roles_of([](auto& a, auto& b) { a = b; }), "??");
  EXPECT_EQ(roles_of([](auto&& a, auto&& b) { a = b; }), "??");
  EXPECT_EQ(roles_of([](auto&& a, const auto& b) { a = b; }), "?i");
  EXPECT_EQ(roles_of([](std::reference_wrapper<float> a, float b) { a.get() = b; }), "?i");
  EXPECT_EQ(roles_of(Overloaded{}), "??");
}

template <class Op>
void check_writes_second(harness::Device& device, Op op) {
  Random random(1);
  auto a = whole_numbers<float>(device, {7, 45, 3}, random);
  const auto old = a;
  TestMatrix<float> b(device, {7, 45, 1, 1});
  hl::apply(op, a.view(), b.view());
  EXPECT_TRUE(b.is([&](int i, int j) { return old(i, j) + 1; })) << typeid(op).name();
  EXPECT_TRUE(a.is(old));
}

// nvcc allows such a lambda only in a public function.
void check_lambdas(harness::Device& device, float step) {
  check_writes_second(device, [step] HL_HOST_DEVICE(const float& a, float& b) { b = a + step; });
  check_writes_second(device, [] HL_HOST_DEVICE(float& a, float& b) { b = a + 1; });
}

TEST_P(Roles, NoSpellingLosesAWrite) {
  check_writes_second(device(), Forwarding{});
  check_writes_second(device(), ForwardingBesideValue{});
  check_writes_second(device(), Overloaded{});
  check_writes_second(device(), SpecialForFloat{});
  check_writes_second(device(), FinalSpecialForFloat{});
  check_writes_second(device(), NotConst{});
  check_writes_second(device(), Variadic{});
  check_lambdas(device(), 1);
}

TEST_P(Roles, AllReferencesMayAllBeWritten) {
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const Layout shape = random.shape(2000);
    auto a = whole_numbers<half>(device(), random.layout(shape.rows, shape.cols), random, 1);
    auto b = whole_numbers<half>(device(), random.layout(shape.rows, shape.cols), random, 1);
    const auto old_a = a;
    const auto old_b = b;
    hl::apply(Swap{}, a.view(), b.view());
    ASSERT_TRUE(a.is(old_b));
    ASSERT_TRUE(b.is(old_a));
  }
}

// Storing the unchanged input would undo the output.
TEST_P(Roles, AllReferencesInPlace) {
  Random random(3);
  for (int trial = 0; trial < 60; ++trial) {
    const Layout shape = random.shape(5000);
    auto a = whole_numbers<float>(device(), random.layout(shape.rows, shape.cols), random);
    const auto old = a;
    hl::apply(AllReferences{}, a.view(), a.view());
    hl::apply(Forwarding{}, a.view(), a.view());
    hl::apply(AllReferences{}, a.view(), a.const_view());
    hl::apply(ReferenceBesideValue{}, a.view(), a.const_view(), a.view());
    ASSERT_TRUE(a.is([&](int i, int j) { return 2 * (old(i, j) + 3); }));
  }
}

TEST(RolesOnCpu, AnOperandLeftAloneMayBeReadOnlyMemory) {
  constexpr size_t kBytes = 65536;
  void* page = mmap(nullptr, kBytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(page, MAP_FAILED);
  for (const int cols : {7, 64, 133}) {
    std::vector<float> out(size_t{9} * cols);
    hl_cpu_apply_binary_op(AllReferences{}, out.data(), static_cast<float*>(page), 9, cols, cols,
                           200);
    EXPECT_THAT(out, testing::Each(1.0F));
  }
  munmap(page, kBytes);
}

TEST_P(Roles, ABroadcastOrConstOperandMayBeTakenByReference) {
  TestMatrix<float> a(device(), {4, 40});
  TestMatrix<float> row(device(), {1, 40}, [](int, int j) { return j == 3 ? kNan : j; });
  const auto old = row;
  hl::apply(AllReferences{}, a.view(), row.view());
  EXPECT_TRUE(a.is([&](int, int j) { return old(0, j) + 1; }));
  const TestMatrix<float> b(device(), {4, 40}, [](int i, int) { return i; });
  hl::apply(ChangesNegative{}, a.view(), b.const_view(), row.view());
  EXPECT_TRUE(a.is([&](int i, int j) { return i + old(0, j); }));
  EXPECT_TRUE(row.is(old));
}

TEST_P(Roles, ChangingABroadcastOperandIsReportedOnce) {
  for (const Layout layout : {Layout{1, 40}, {70, 1}, {1, 1}}) {
    TestMatrix<float> a(device(), {70, 40}, [](int, int) { return 1; });
    TestMatrix<float> b(device(), layout, [&](int i, int j) {
      return i == layout.rows - 1 && j == layout.cols - 1 ? -1 : 1;
    });
    const auto old = b;
    const auto expect_reported = [&](auto op, auto... views) {
      EXPECT_THAT(error_of([&] {
                    hl::apply(op, views...);
                    finish();
                  }),
                  testing::StartsWith("hl::apply: the functor changed view 2"));
      EXPECT_TRUE(b.is(old));
    };
    expect_reported(ChangesNegative{}, a.view(), b.view(), a.view());
    expect_reported(Forwarding{}, a.view(), b.view());
  }
}

struct Difference {
  HL_HOST_DEVICE void operator()(float& a, float& b, float& c) const { a = c - b; }
};

TEST_P(Roles, InputsTakenByReferenceMayOverlapEachOther) {
  const TestMatrix<float> squares(device(), {1, 101}, [](int, int j) { return j * j; });
  TestMatrix<float> out(device(), {1, 100});
  with_templates([&](auto on) {
    on.ternary(Difference{}, out.data(), squares.data(), squares.data() + 1, 1, 100, 100, 100, 100);
  });
  EXPECT_TRUE(out.is([](int, int j) { return 2 * j + 1; }));
}

}  // namespace
}  // namespace hl::test
