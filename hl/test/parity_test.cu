// The parity kit's macros on each kind of functor, and the faults that a user's own code can have.

#include <hl_parity.h>

#include "hl/parity/finite_differences.h"
#include "hl/test/c_support.h"

namespace hl::test {
namespace {

using parity::Part;
using testing::ElementsAre;
using testing::HasSubstr;

struct Swish {
  template <class T>
  HL_HOST_DEVICE void operator()(T& a, const T& b) const {
    a = b / (1 + hl::exp(-b));
  }
};
HL_APPLY_TEST(Swish, double).domain(-100, 100).reference([](parity::Values& operands) {
  operands[0] = operands[1] * (1 + std::tanh(operands[1] / 2)) / 2;
});

struct Order {
  HL_HOST_DEVICE void operator()(int& low, int& high) const {
    const int least = hl::min(low, high);
    high = hl::max(low, high);
    low = least;
  }
};
HL_APPLY_TEST(Order).agree_within(0);

struct AddRepeated {
  float weight;

  template <class T>
  HL_HOST_DEVICE void operator()(T& sum, T term, int times) const {
    sum += weight * term * static_cast<T>(times);
  }
};
HL_APPLY_TEST(AddRepeated, bfloat16).with(0.5F);

struct Product {
  HL_HOST_DEVICE float init() const { return 1; }
  HL_HOST_DEVICE float operator()(float a, float b) const { return a * b; }
};
HL_AGGREGATE_TEST(Product, map::identity, float).domain(0.999, 1.001);

// A result of two fields.
struct Range {
  template <class T>
  struct State {
    T low;
    T high;
  };

  template <class T>
  HL_HOST_DEVICE State<T> init() const {
    return {highest<T>, lowest<T>};
  }
  template <class T>
  HL_HOST_DEVICE State<T> operator()(State<T> state, T x) const {
    return merge(state, {x, x});
  }
  template <class T>
  HL_HOST_DEVICE State<T> merge(State<T> a, State<T> b) const {
    return {hl::min(a.low, b.low), hl::max(a.high, b.high)};
  }
};
HL_AGGREGATE_TEST(Range, map::subtract, float);

// One kernel has all the mistakes.
enum class Mistake { none, derivative, overflow, cancellation, merge };

struct Softplus {
  Mistake mistake;

  template <class T>
  HL_HOST_DEVICE T operator()(T x) const {
    if (mistake == Mistake::overflow) return hl::log1p(hl::exp(x));
    return mistake == Mistake::cancellation ? hl::log(1 + hl::exp(x)) : hl::softplus(x);
  }
  template <class T>
  HL_HOST_DEVICE T derivative(T x) const {
    return hl::sigmoid(x) * (mistake == Mistake::derivative ? T(1.0001) : T{1});
  }
};

struct Count {
  Mistake mistake;

  HL_HOST_DEVICE int init() const { return 0; }
  HL_HOST_DEVICE int operator()(int count, float x) const { return count + (x > 0 ? 1 : 0); }
  HL_HOST_DEVICE int merge(int a, int b) const {
    return mistake == Mistake::merge ? hl::max(a, b) : a + b;
  }
};

std::vector<std::string> faults_of(Softplus f, Part part, const parity::Options& options = {}) {
  return check_part(part, parity::ActivationKind<Softplus, float>::plan("f", f, {}), options);
}

TEST(ParityFinds, AWrongDerivative) {
  EXPECT_THAT(faults_of({Mistake::none}, Part::Gradient), ElementsAre());
  EXPECT_THAT(faults_of({Mistake::derivative}, Part::Precision), ElementsAre());
  EXPECT_THAT(faults_of({Mistake::derivative}, Part::Gradient),
              ElementsAre(HasSubstr("by finite differences it is")));
}

TEST(ParityFinds, NothingWrongBesideAPole) {
  const auto root = [](parity::Real x) { return std::copysign(std::sqrt(std::fabs(x)), x); };
  for (const parity::Real x : {0.0L, 1e-30L, 1e-3L}) {
    const parity::Estimate slope = parity::estimate_slope(root, 0x1p-63, 0, x);
    EXPECT_LE(std::fabs(slope.value - 0.5 / std::sqrt(x)), slope.error) << x;
  }
  EXPECT_LT(parity::estimate_slope(root, 0x1p-63, 0, 1e-3L).error, 1e-6);
}

TEST(ParityFinds, AnOverflowWithinTheDomain) {
  parity::Options wide;
  wide.high = 100;
  EXPECT_THAT(faults_of({Mistake::overflow}, Part::Precision), ElementsAre());
  EXPECT_THAT(faults_of({Mistake::none}, Part::Precision, wide), ElementsAre());
  EXPECT_THAT(faults_of({Mistake::overflow}, Part::Precision, wide),
              ElementsAre(HasSubstr("of y is inf, but by the reference")));
}

TEST(ParityFinds, LostDigitsAboveTheFloor) {
  parity::Options relative;
  relative.floor = 0;
  EXPECT_THAT(faults_of({Mistake::cancellation}, Part::Precision), ElementsAre());
  EXPECT_THAT(faults_of({Mistake::none}, Part::Precision, relative), ElementsAre());
  EXPECT_THAT(faults_of({Mistake::cancellation}, Part::Precision, relative),
              ElementsAre(HasSubstr("forward(f)")));
}

TEST(ParityFinds, AWrongMerge) {
  const auto faults = [](Mistake mistake) {
    using Kind = parity::AggregateKind<Count, map::identity, float>;
    return check_part(Part::Cpu, Kind::plan("count", {{mistake}}, {}), {});
  };
  EXPECT_THAT(faults(Mistake::none), ElementsAre());
  EXPECT_THAT(faults(Mistake::merge),
              ElementsAre(HasSubstr("count by row"), HasSubstr("count by column")));
}

}  // namespace
}  // namespace hl::test
