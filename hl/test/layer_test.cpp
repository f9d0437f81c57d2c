// The linear layer, against its formulas in long double.

#include "hl/test/catalogue_support.h"
#include "hl_matrix.h"

namespace hl::test {
namespace {

using reference::Real;
using testing::ElementsAre;

HL_TEST_ON_EACH_DEVICE(LinearLayer);

template <class Term>
Real sum_of(int count, Term term) {
  Real sum = 0;
  for (int k = 0; k < count; ++k) sum += term(k);
  return sum;
}

struct Sizes {
  int rows;
  int inputs;
  int outputs;
};

Sizes sizes_up_to(Random& random, const Sizes& most) {
  return {random.one_in(10) ? 0 : random.size(most.rows),
          random.one_in(10) ? 0 : random.size(most.inputs), random.size(most.outputs)};
}

// Eighths keep the product exact in every type, so a kink is on the same side for the reference.
template <class T, class Gradient>
void check_both_passes(harness::Device& device, Random& random, const Listed& f, Via via,
                       const Sizes& sizes) {
  const int rows = sizes.rows;
  const int inputs = sizes.inputs;
  const int outputs = sizes.outputs;
  const auto eighths = [&](int height, int width) {
    return TestMatrix<T>(device, random.layout(height, width),
                         [&](int, int) { return random.between(-3, 3) / 8.0; });
  };
  const auto x = whole_numbers<T>(device, random.layout(rows, inputs), random, 1);
  const auto weights = eighths(outputs, inputs);
  const auto bias = eighths(1, outputs);
  const auto dy = eighths(rows, outputs);
  TestMatrix<T> y(device, random.layout(rows, outputs));
  const TestMatrix<T> saved(device, random.layout(rows, outputs));
  TestMatrix<T> dx(device, random.layout(rows, inputs));
  TestMatrix<Gradient> dweights(device, random.layout(outputs, inputs));
  TestMatrix<Gradient> dbias(device, random.layout(1, outputs));

  const hl_view forward[] = {c(y), c(saved), c(x), c(weights), c(bias)};
  const hl_view backward[] = {c(dx), c(dweights), c(dbias),   c(saved),
                              c(dy), c(x),        c(weights), c(bias)};
  call(*harness::find_table_op("linear_layer"), via, device.context(), forward, f.choice_scalars());
  call(*harness::find_table_op("linear_layer_backward"), via, device.context(), backward,
       f.choice_scalars());

  std::vector<Real> z;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < outputs; ++j) {
      z.push_back(bias(0, j) + sum_of(inputs, [&](int k) { return x(i, k) * weights(j, k); }));
    }
  }
  const auto value = [&](int i, int j) { return f.exact.value(z[i * outputs + j]); };
  const auto dz = [&](int i, int j) { return dy(i, j) * f.exact.slope(z[i * outputs + j]); };
  // A slope near 0 is known only to within a rounding of 1.
  const auto size = [&](int i, int j) { return std::fabs(dz(i, j)) + std::fabs(dy(i, j)); };
  const double error = 4 * epsilon<T>() + 16 * epsilon<compute_t<T>>();
  SCOPED_TRACE(f.name);
  EXPECT_TRUE(y.is_near(value, [&](int i, int j) { return error * (std::fabs(value(i, j)) + 1); }));
  EXPECT_TRUE(dbias.is_near(
      [&](int, int j) { return sum_of(rows, [&](int i) { return dz(i, j); }); },
      [&](int, int j) { return error * sum_of(rows, [&](int i) { return size(i, j); }); }));
  EXPECT_TRUE(dweights.is_near(
      [&](int j, int k) { return sum_of(rows, [&](int i) { return dz(i, j) * x(i, k); }); },
      [&](int j, int) { return error * sum_of(rows, [&](int i) { return size(i, j); }); }));
  EXPECT_TRUE(dx.is_near(
      [&](int i, int k) {
        return sum_of(outputs, [&](int j) { return dz(i, j) * weights(j, k); });
      },
      [&](int i, int) { return error * sum_of(outputs, [&](int j) { return size(i, j); }); }));
}

TEST_P(LinearLayer, MatchesItsFormulas) {
  Random random(1);
  for (const Listed& f : catalogue()) {
    if (f.name == "log" || f.name == "sqrt") continue;  // They need positive inputs.
    for_each_floating_type([&](auto element) {
      using T = decltype(element);
      check_both_passes<T, T>(device(), random, f, Via::c, sizes_up_to(random, {70, 40, 70}));
      check_both_passes<T, compute_t<T>>(device(), random, f, Via::classes,
                                         sizes_up_to(random, {70, 40, 70}));
    });
  }
}

// On a GPU, the products of float32 layers have a kernel of their own up to some size.
TEST_P(LinearLayer, MatchesThemOnLongSides) {
  Random random(2);
  const std::vector<Listed> all = catalogue();
  const Listed& relu = *std::ranges::find_if(all, [](const Listed& f) { return f.name == "relu"; });
  for (const int side : {63, 64, 65, 128, 193, 260, 784, 1021, 5000}) {
    for (int Sizes::* const which : {&Sizes::rows, &Sizes::inputs, &Sizes::outputs}) {
      Sizes sizes{random.size(40), random.size(40), random.size(40)};
      sizes.*which = side;
      check_both_passes<float, float>(device(), random, relu, Via::c, sizes);
    }
  }
}

TEST_P(LinearLayer, SavesMemoryWhereTheHeaderSaysItMay) {
  const Device device(name());
  Matrix<float> x({{1, -2}}, device);
  const Matrix<float> weights({{1, 1}, {3, 1}, {0, -1}}, device);
  const Vector<float> bias({0, 1, 2}, device);
  const Matrix<float> dy({{5, 7, 9}}, device);
  Matrix<float> y(1, 3, device);
  Matrix<float> saved(1, 3, device);
  Matrix<float> dweights(3, 2, device);
  Vector<float> dbias(3, device);
  const activation::relu f;

  linear_layer(y, y, x, weights, bias, f);
  EXPECT_THAT(y.to_host(), ElementsAre(0, 2, 4));
  for (const bool in_place : {false, true}) {
    linear_layer(y, saved, x, weights, bias, f);
    linear_layer_backward(in_place ? x.row(0) : x.block(0, 0, 0, 0), dweights, dbias, saved, dy, x,
                          weights, bias, f);
    EXPECT_THAT(dweights.to_host(), ElementsAre(0, 0, 7, -14, 9, -18));
    EXPECT_THAT(dbias.to_host(), ElementsAre(0, 7, 9));
  }
  EXPECT_THAT(x.to_host(), ElementsAre(21, -2));
}

TEST_P(LinearLayer, ABadActivationIsRefusedBeforeTheProduct) {
  const auto one = row_of<float>(device(), {1});
  TestMatrix<float> y = row_of<float>(device(), {7});
  const hl_view views[] = {c(y), c(y), c(one), c(one), c(one)};
  const double scalars[] = {22, 0, 0};
  EXPECT_TRUE(refused(harness::find_table_op("linear_layer")->via_c(ctx(), views, scalars),
                      "hl_linear_layer: f.kind is 22"));
  EXPECT_TRUE(y.is_all(7));
}

TEST(ActivationNames, GiveTheKindAndTheUsualParameters) {
  for (const Listed& f : catalogue()) EXPECT_EQ(activation_named(f.name).kind, f.kind);
  EXPECT_EQ(activation_named("leaky_relu").alpha, 0.01);
  EXPECT_EQ(activation_named("scaled_tanh").beta, 2.0 / 3);
  hl_activation f{};
  EXPECT_TRUE(refused(hl_activation_named(&f, "Relu"), "\"Relu\"; choose from linear, relu, "));
  EXPECT_TRUE(refused(hl_activation_named(&f, nullptr), "name is null"));
}

}  // namespace
}  // namespace hl::test
