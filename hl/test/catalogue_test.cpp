// The catalogue's values and gradients, through libhl, against independent formulas.

#include <hl_matrix.h>

#include "hl/test/catalogue_support.h"

namespace hl::test {
namespace {

using parity::Subject;
using parity::Values;
using reference::Real;

HL_TEST_ON_EACH_DEVICE(Catalogue);

Subject forward_of(const Listed& f, hl_dtype dtype, Via via, bool by_name = true) {
  return table_subject(by_name ? f.name : "activate", dtype, via,
                       by_name ? f.own_scalars() : f.choice_scalars(),
                       [f](Values& v) { v[0] = f.exact.value(v[1]); });
}

Subject backward_of(const Listed& f, hl_dtype dtype, Via via, bool by_name = true) {
  return parity::as_backward(table_subject((by_name ? f.name : "activate") + "_backward", dtype,
                                           via, by_name ? f.own_scalars() : f.choice_scalars(), {}),
                             [f](Real x) { return f.exact.slope(x); });
}

// The bounds of docs/activations.md.
parity::Options whole_range(hl_dtype dtype) {
  parity::Options options;
  options.low = -kInf;
  options.high = kInf;
  options.ulps = 10;
  options.input_ulps = detail::size_of(dtype) == 2 ? 32 : 4;
  options.floor = dtype == HL_F64 ? 0x1p-1012 : 0x1p-120;
  return options;
}

TEST_P(Catalogue, IsRightOverTheWholeRange) {
  const int points = requested("HL_TEST_HUGE") ? 2000000 : 10000;
  for (const Listed& f : catalogue()) {
    for (const hl_dtype dtype : kFloatingTypes) {
      for (const Subject& op : {forward_of(f, dtype, Via::c), backward_of(f, dtype, Via::c)}) {
        EXPECT_TRUE(passes(check_precision(op, targets(), whole_range(dtype), points)));
      }
    }
  }
}

TEST_P(Catalogue, GradientsMatchFiniteDifferences) {
  for (const Listed& f : catalogue()) {
    const parity::Formula formula{[&](Real x) { return f.exact.value(x); }, 0x1p-63};
    for (const hl_dtype dtype : {HL_F32, HL_F64}) {
      EXPECT_TRUE(passes(check_gradient(backward_of(f, dtype, Via::c), formula, targets(), {})));
    }
  }
}

TEST_P(Catalogue, AnyLayoutByNameAndByChoice) {
  for (const Listed& f : catalogue()) {
    parity::Options options;
    options.trials = 8;
    for (const hl_dtype dtype : kFloatingTypes) {
      options.seed = f.kind * 4 + dtype;
      const Via via = dtype % 2 == 0 ? Via::classes : Via::c;
      for (const Subject& op :
           {forward_of(f, dtype, via, dtype < 2), backward_of(f, dtype, via, dtype < 2)}) {
        EXPECT_TRUE(passes(check_layouts(op, targets(), options)));
      }
    }
  }
}

// The parity kit accepts either side's slope at a kink.
TEST_P(Catalogue, GradientAtKinks) {
  const Device& device = this->device().context();
  const auto slope = [&](const Activation& f, float x) {
    Vector<float> dx(1, device);
    activate_backward(dx, Vector<float>({1}, device), Vector<float>({x}, device), f);
    return dx.at(0);
  };
  EXPECT_EQ(slope(activation::relu{}, 0), 0);
  EXPECT_EQ(slope(activation::abs{}, 0), 0);
  EXPECT_EQ(slope(activation::bounded_relu{}, 0), 0);
  EXPECT_EQ(slope(activation::bounded_relu{}, 6), 0);
  EXPECT_EQ(slope(activation::bounded_relu{}, std::nextafter(6.0F, 0.0F)), 1);
  EXPECT_EQ(slope(activation::leaky_relu{0.25}, 0), 0.25);
  EXPECT_EQ(slope(activation::elu{0.5}, 0), 0.5);
  EXPECT_EQ(slope(activation::hard_sigmoid{}, -3), 0);
  EXPECT_EQ(slope(activation::hard_sigmoid{}, 3), 0);
  EXPECT_EQ(slope(activation::hard_sigmoid{}, std::nextafter(3.0F, 0.0F)), 1.0F / 6);
  EXPECT_EQ(slope(activation::hard_swish{}, -3), 0);
  EXPECT_EQ(slope(activation::hard_swish{}, 3), 1);
  EXPECT_EQ(slope(activation::scaled_tanh{4, 0.5}, 0), 2);
}

TEST_P(Catalogue, NothingOverflows) {
  const Device& device = this->device().context();
  const Vector<float> x({100, 89, -202, INFINITY, -INFINITY}, device);
  const Vector<float> one({1}, device);
  Vector<float> out(5, device);
  using testing::_;
  using testing::ElementsAre;
  softplus(out, x);
  EXPECT_THAT(out.to_host(), ElementsAre(100, 89, 0, INFINITY, 0));
  softplus_backward(out, one, x);
  EXPECT_THAT(out.to_host(), ElementsAre(1, 1, 0, 1, 0));
  sigmoid(out, x);
  EXPECT_THAT(out.to_host(), ElementsAre(1, 1, 0, 1, 0));
  sigmoid_backward(out, one, x);
  EXPECT_THAT(out.to_host(), ElementsAre(_, _, 0, 0, 0));
  gelu(out, x);
  EXPECT_THAT(out.to_host(), ElementsAre(100, 89, 0, INFINITY, 0));
}

TEST_P(Catalogue, AnUnknownKindIsRefused) {
  const TestMatrix<float> x(device(), {1, 1});
  for (const int kind : {-1, 22}) {
    hl_activation f{};
    std::memcpy(&f.kind, &kind, sizeof(kind));
    const std::string message = detail::text("f.kind is ", kind, ", which names no activation");
    EXPECT_TRUE(refused(hl_activate(ctx(), c(x), c(x), f), message));
    EXPECT_TRUE(refused(hl_gated_activate(ctx(), c(x), c(x), c(x), f), message));
  }
}

}  // namespace
}  // namespace hl::test
