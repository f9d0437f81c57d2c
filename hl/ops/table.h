// The op table. The C functions, the classes' calls, the tests' cases and the benchmark's rows all
// follow from it. A row is
//
//   X(name, kind, parameters, what the kind takes...)
//
// and defines hl_name(). Rows that name one functor type share its kernels. Each group is compiled
// in a file of its own, in hl/api/c.
#pragma once

namespace hl::detail {

/// How the output's shape and type follow from the inputs'. hl/api/c has a function of each name.
enum class OpKind {
  elementwise,  // One floating type throughout.
  any_type,     // Element-wise, with int32 too.
  convert,      // Element-wise, from any type to any other.
  map_and_sum,  // Element-wise, and the column sums of that as a second output.
  by_row,
  by_column,
  whole,
  transpose,
  product,
  vector_product,
  random,
  dropout,
  top_k,
  along_rows,     // Its last view picks among the rows of the others.
  own_shapes,     // It checks shapes of its own, and takes vectors as they are.
  within_rows,    // Its views have one shape, and each row is worked on alone.
  layer,          // A product, with a bias and an activation.
  mean_backward,  // Element-wise, from the gradient of a mean.
  batch_norm,
  row_map,        // Reduces each row and then maps it.
  cross_entropy,  // The same, with a label and a loss for each row.
  optimizer,      // Element-wise. It updates weights and their state from a gradient.
  listed,         // It takes a list of matrices, so it has no row.
};

/// A view's shape, in a call on a matrix of rows x cols.
enum class Extent {
  matrix,
  per_row,     // rows x 1
  per_column,  // 1 x cols
  one,
  transposed,
  square,     // cols x cols
  k_per_row,  // rows x k
  // The rest only describe calls for the tests and the benchmark.
  pair_per_row,    // rows x 2
  k,               // 1 x k
  spliced,         // rows x k * cols
  per_segment,     // A row for each k rows.
  segment_bounds,  // One more than those, as a list.
  per_group,       // A column for each gcd(cols, k) columns.
  pair_per_segment,
  pair_per_group,
  row_bounds,     // 1 x rows + 1
  per_block,      // 1 x rows * k
  packed_blocks,  // rows * k x cols * (cols + 1) / 2
  full_blocks,    // rows * k * cols x cols
};

constexpr bool maps(OpKind kind) {
  return kind == OpKind::elementwise || kind == OpKind::any_type || kind == OpKind::convert;
}

constexpr bool reduces(OpKind kind) {
  return kind == OpKind::by_row || kind == OpKind::by_column || kind == OpKind::whole;
}

}  // namespace hl::detail

// clang-format off

// The parameters after the context: OUT(name), ALSO(name) for a further output, IN(name), and
// ARG(type, name, default in C++).
#define HL_VALUE(OUT, ALSO, IN, ARG)      OUT(out) ARG(double, value, )
#define HL_X(OUT, ALSO, IN, ARG)          OUT(out) IN(x)
#define HL_X_VALUE(OUT, ALSO, IN, ARG)    OUT(out) IN(x) ARG(double, value, )
#define HL_X_RANGE(OUT, ALSO, IN, ARG)    OUT(out) IN(x) ARG(double, low, ) ARG(double, high, )
#define HL_X_FACTORS(OUT, ALSO, IN, ARG)  OUT(out) IN(x) ARG(double, alpha, ) ARG(double, beta, )
#define HL_X_SAMPLE(OUT, ALSO, IN, ARG)   OUT(out) IN(x) ARG(int, correction, = 0)
#define HL_AB(OUT, ALSO, IN, ARG)         OUT(out) IN(a) IN(b)
#define HL_AB_FACTORS(OUT, ALSO, IN, ARG) OUT(out) IN(a) IN(b) ARG(double, alpha, ) ARG(double, beta, )
#define HL_ABC(OUT, ALSO, IN, ARG)        OUT(out) IN(a) IN(b) IN(c)
#define HL_CHOICE(OUT, ALSO, IN, ARG)     OUT(out) IN(condition) IN(a) IN(b)
#define HL_GEMM(OUT, ALSO, IN, ARG)       OUT(c) IN(a) IN(b) ARG(int, trans_a, = 0) ARG(int, trans_b, = 0) \
                                          ARG(double, alpha, = 1) ARG(double, beta, = 0)
#define HL_GEMV(OUT, ALSO, IN, ARG)       OUT(y) IN(a) IN(x) ARG(int, trans_a, = 0)                        \
                                          ARG(double, alpha, = 1) ARG(double, beta, = 0)
#define HL_BATCH(OUT, ALSO, IN, ARG)      OUT(c) IN(a) IN(b) ARG(int, trans_a, ) ARG(int, trans_b, )       \
                                          ARG(double, alpha, ) ARG(double, beta, ) ARG(int64_t, count, )   \
                                          ARG(int64_t, stride_c, ) ARG(int64_t, stride_a, )                \
                                          ARG(int64_t, stride_b, )
#define HL_SEED(OUT, ALSO, IN, ARG)       OUT(out) ARG(uint64_t, seed, ) ARG(uint64_t, offset, = 0)
#define HL_NORMAL(OUT, ALSO, IN, ARG)     HL_SEED(OUT, ALSO, IN, ARG) ARG(double, mean, = 0) ARG(double, stddev, = 1)
#define HL_BERNOULLI(OUT, ALSO, IN, ARG)  HL_SEED(OUT, ALSO, IN, ARG) ARG(double, p, = 0.5)

#define HL_FORWARD_0(OUT, ALSO, IN, ARG)  OUT(y) IN(x)
#define HL_FORWARD_1(OUT, ALSO, IN, ARG)  OUT(y) IN(x) ARG(double, alpha, )
#define HL_FORWARD_2(OUT, ALSO, IN, ARG)  OUT(y) IN(x) ARG(double, alpha, ) ARG(double, beta, )
#define HL_BACKWARD_0(OUT, ALSO, IN, ARG) OUT(dx) IN(dy) IN(x)
#define HL_BACKWARD_1(OUT, ALSO, IN, ARG) OUT(dx) IN(dy) IN(x) ARG(double, alpha, )
#define HL_BACKWARD_2(OUT, ALSO, IN, ARG) OUT(dx) IN(dy) IN(x) ARG(double, alpha, ) ARG(double, beta, )
#define HL_FROM_Y(OUT, ALSO, IN, ARG)     OUT(dx) IN(dy) IN(y)
#define HL_F_X(OUT, ALSO, IN, ARG)        OUT(y) IN(x) ARG(hl_activation, f, )
#define HL_F_DY(OUT, ALSO, IN, ARG)       OUT(dx) IN(dy) IN(x) ARG(hl_activation, f, )
#define HL_F_BIAS(OUT, ALSO, IN, ARG)     OUT(y) IN(x) IN(bias) ARG(hl_activation, f, )
#define HL_F_BIAS_DY(OUT, ALSO, IN, ARG)  OUT(dx) ALSO(dbias) IN(dy) IN(x) IN(bias) ARG(hl_activation, f, )
#define HL_F_GATE(OUT, ALSO, IN, ARG)     OUT(y) IN(a) IN(b) ARG(hl_activation, f, )
#define HL_F_GATE_DY(OUT, ALSO, IN, ARG)  OUT(da) ALSO(db) IN(dy) IN(a) IN(b) ARG(hl_activation, f, )

#define HL_LAYER(OUT, ALSO, IN, ARG)      OUT(y) IN(x) IN(gamma) IN(beta) ARG(double, eps, = 1e-5)
#define HL_RMS(OUT, ALSO, IN, ARG)        OUT(y) IN(x) IN(gamma) ARG(double, eps, = 1e-5)
#define HL_RMS_DY(OUT, ALSO, IN, ARG)     OUT(dx) ALSO(dgamma) IN(dy) IN(x) IN(gamma) ARG(double, eps, = 1e-5)
#define HL_UNIT(OUT, ALSO, IN, ARG)       OUT(y) IN(x) ARG(double, eps, = 1e-12)
#define HL_UNIT_DY(OUT, ALSO, IN, ARG)    OUT(dx) IN(dy) IN(x) ARG(double, eps, = 1e-12)
#define HL_LABELS(OUT, ALSO, IN, ARG)     OUT(loss) IN(logits) IN(labels) ARG(int, ignored_label, = -100)
#define HL_LABELS_DY(OUT, ALSO, IN, ARG)  OUT(dlogits) IN(dloss) IN(logits) IN(labels)                         \
                                          ARG(int, ignored_label, = -100)

#define HL_LOGITS(OUT, ALSO, IN, ARG)     OUT(loss) IN(logits) IN(targets)
#define HL_LOGITS_DY(OUT, ALSO, IN, ARG)  OUT(dlogits) IN(dloss) IN(logits) IN(targets)
#define HL_TARGETS(OUT, ALSO, IN, ARG)    OUT(loss) IN(x) IN(targets)
#define HL_TARGETS_DY(OUT, ALSO, IN, ARG) OUT(dx) IN(dloss) IN(x) IN(targets)
#define HL_TRAINING(OUT, ALSO, IN, ARG)   OUT(y) ALSO(mean) ALSO(variance) ALSO(running_mean)                  \
                                          ALSO(running_variance) IN(x) IN(gamma) IN(beta)                      \
                                          ARG(double, momentum, = 0.1) ARG(double, eps, = 1e-5)
#define HL_INFERENCE(OUT, ALSO, IN, ARG)  OUT(y) IN(x) IN(mean) IN(variance) IN(gamma) IN(beta)                \
                                          ARG(double, eps, = 1e-5)
#define HL_NORM_DY(OUT, ALSO, IN, ARG)   OUT(dx) ALSO(dgamma) ALSO(dbeta) IN(dy) IN(x) IN(gamma)              \
                                          ARG(double, eps, = 1e-5)
#define HL_MASK(ARG)                      ARG(uint64_t, seed, ) ARG(uint64_t, offset, = 0) ARG(double, p, = 0.5)
#define HL_DROP(OUT, ALSO, IN, ARG)       OUT(y) IN(x) HL_MASK(ARG)
#define HL_DROP_DY(OUT, ALSO, IN, ARG)    OUT(dx) IN(dy) HL_MASK(ARG)
#define HL_TOP_K(OUT, ALSO, IN, ARG)      OUT(values) ALSO(indices) IN(x)
#define HL_SORT(OUT, ALSO, IN, ARG)       OUT(out) IN(x) ARG(int, descending, = 0)
#define HL_ARGSORT(OUT, ALSO, IN, ARG)    OUT(indices) IN(x) ARG(int, descending, = 0)
#define HL_BY_KEY(OUT, ALSO, IN, ARG)     OUT(sorted_keys) ALSO(sorted_values) IN(keys) IN(values)             \
                                          ARG(int, descending, = 0)
#define HL_INDEXED(OUT, ALSO, IN, ARG)    OUT(out) IN(x) IN(indices)
#define HL_ADDED(OUT, ALSO, IN, ARG)           OUT(out) IN(x) IN(indices) ARG(double, alpha, = 1)
#define HL_SPLICE(OUT, ALSO, IN, ARG)          OUT(y) IN(x) IN(offsets)
#define HL_SPLICE_DY(OUT, ALSO, IN, ARG)       OUT(dx) IN(dy) IN(offsets)
#define HL_RANGES(OUT, ALSO, IN, ARG)          OUT(out) IN(x) IN(ranges)
#define HL_SEGMENTS(OUT, ALSO, IN, ARG)        OUT(y) IN(x) IN(starts)
#define HL_SEGMENTS_DY(OUT, ALSO, IN, ARG)     OUT(dx) IN(dy) IN(starts)
#define HL_SEGMENTS_DY_X(OUT, ALSO, IN, ARG)   OUT(dx) IN(dy) IN(x) IN(starts)
#define HL_LOOKUP(OUT, ALSO, IN, ARG)          OUT(out) IN(x) IN(positions)
#define HL_ELEMENTS(OUT, ALSO, IN, ARG)        OUT(out) IN(positions) IN(weights) ARG(double, alpha, = 1)
#define HL_LIKELIHOOD(OUT, ALSO, IN, ARG)      OUT(out) IN(p) IN(positions) IN(weights)
#define HL_LIKELIHOOD_DY(OUT, ALSO, IN, ARG)   OUT(dp) IN(dout) IN(p) IN(positions) IN(weights)
#define HL_POWER(OUT, ALSO, IN, ARG)           OUT(y) IN(x) ARG(double, p, = 2)
#define HL_POWER_DY(OUT, ALSO, IN, ARG)        OUT(dx) IN(dy) IN(x) ARG(double, p, = 2)
#define HL_PACK(OUT, ALSO, IN, ARG)            OUT(values) IN(blocks)
#define HL_UNPACK(OUT, ALSO, IN, ARG)          OUT(blocks) IN(values)
#define HL_SYMDIAG(OUT, ALSO, IN, ARG)         OUT(y) IN(row_map) IN(columns) IN(values) IN(x)
#define HL_WEIGHTS(IN, ARG)               IN(x) IN(weights) IN(bias) ARG(hl_activation, f, )
#define HL_LINEAR(OUT, ALSO, IN, ARG)     OUT(y) ALSO(saved) HL_WEIGHTS(IN, ARG)
#define HL_LINEAR_DY(OUT, ALSO, IN, ARG)  OUT(dx) ALSO(dweights) ALSO(dbias) ALSO(saved) IN(dy) HL_WEIGHTS(IN, ARG)
#define HL_X_AMOUNT(OUT, ALSO, IN, ARG)   OUT(out) IN(x) ARG(double, amount, )
#define HL_SGD(OUT, ALSO, IN, ARG)        OUT(weights) ALSO(velocity) IN(gradient) ARG(double, rate, )         \
                                          ARG(double, momentum, = 0) ARG(double, weight_decay, = 0)            \
                                          ARG(int, nesterov, = 0)
#define HL_MOMENTS(OUT, ALSO, IN, ARG)    OUT(weights) ALSO(m) ALSO(v) IN(gradient) ARG(int64_t, step, )       \
                                          ARG(double, rate, = 1e-3) ARG(double, beta1, = 0.9)                  \
                                          ARG(double, beta2, = 0.999) ARG(double, eps, = 1e-8)
#define HL_ADAM(OUT, ALSO, IN, ARG)       HL_MOMENTS(OUT, ALSO, IN, ARG) ARG(double, weight_decay, = 0)
#define HL_ADAMW(OUT, ALSO, IN, ARG)      HL_MOMENTS(OUT, ALSO, IN, ARG) ARG(double, weight_decay, = 1e-2)

#define HL_COPY_OPS(X)                               \
  X(copy, convert,  HL_X,     binary::copy{})        \
  X(fill, any_type, HL_VALUE, unary::fill{value})

// Adding -0.0 changes no value, not even -0.0.
#define HL_ARITHMETIC_OPS(X)                                                                   \
  X(add,             elementwise, HL_AB,         ternary::add{})                               \
  X(subtract,        elementwise, HL_AB,         ternary::subtract{})                          \
  X(multiply,        elementwise, HL_AB,         ternary::multiply{})                          \
  X(divide,          elementwise, HL_AB,         ternary::divide{})                            \
  X(axpby,           elementwise, HL_AB_FACTORS, ternary::axpby{alpha, beta})                  \
  X(multiply_add,    elementwise, HL_ABC,        quaternary::multiply_add{})                   \
  X(affine,          elementwise, HL_X_FACTORS,  CopyThen{unary::affine{alpha, beta}})         \
  X(negate,          elementwise, HL_X,          CopyThen{unary::affine{-1, -0.0}})            \
  X(add_scalar,      elementwise, HL_X_VALUE,    CopyThen{unary::affine{1, value}})            \
  X(subtract_scalar, elementwise, HL_X_VALUE,    CopyThen{unary::affine{1, -value}})           \
  X(multiply_scalar, elementwise, HL_X_VALUE,    CopyThen{unary::affine{value, -0.0}})         \
  X(divide_scalar,   elementwise, HL_X_VALUE,    WithScalar{ternary::divide{}, value})

#define HL_COMPARISON(X, name, orders)                                                         \
  X(name,          any_type, HL_AB,      ternary::compare{orders})                             \
  X(name##_scalar, any_type, HL_X_VALUE, WithScalar{ternary::compare{orders}, value})

#define HL_ORDER_OPS(X)                                                                        \
  X(min,        elementwise, HL_AB,      ternary::min{})                                       \
  X(max,        elementwise, HL_AB,      ternary::max{})                                       \
  X(clamp,      elementwise, HL_X_RANGE, CopyThen{unary::clamp{low, high}})                    \
  X(min_scalar, elementwise, HL_X_VALUE, CopyThen{unary::clamp{lowest<double>, value}})        \
  X(max_scalar, elementwise, HL_X_VALUE, CopyThen{unary::clamp{value, highest<double>}})       \
  X(select,     elementwise, HL_CHOICE,  quaternary::select{})                                 \
  HL_COMPARISON(X, equal,         kEqual)                                                      \
  HL_COMPARISON(X, not_equal,     kLess | kGreater | kUnordered)                               \
  HL_COMPARISON(X, less,          kLess)                                                       \
  HL_COMPARISON(X, less_equal,    kLess | kEqual)                                              \
  HL_COMPARISON(X, greater,       kGreater)                                                    \
  HL_COMPARISON(X, greater_equal, kGreater | kEqual)

#define HL_MATH_OPS(X)                                                      \
  X(sign,       elementwise, HL_X,       binary::sign{})                    \
  X(rsqrt,      elementwise, HL_X,       binary::rsqrt{})                   \
  X(reciprocal, elementwise, HL_X,       binary::reciprocal{})              \
  X(pow,        elementwise, HL_AB,      ternary::pow{})                    \
  X(pow_scalar, elementwise, HL_X_VALUE, WithScalar{ternary::pow{}, value}, \
                                         value == 2, binary::square{})

// The activations: EACH(X, name, the end of its hl_activation_kind, how many parameters it has).
#define HL_ACTIVATIONS(EACH, X)                                                \
  EACH(X, linear,       LINEAR,       0) EACH(X, relu,         RELU,         0) \
  EACH(X, bounded_relu, BOUNDED_RELU, 1) EACH(X, leaky_relu,   LEAKY_RELU,   1) \
  EACH(X, elu,          ELU,          1) EACH(X, selu,         SELU,         0) \
  EACH(X, sigmoid,      SIGMOID,      0) EACH(X, hard_sigmoid, HARD_SIGMOID, 0) \
  EACH(X, tanh,         TANH,         0) EACH(X, scaled_tanh,  SCALED_TANH,  2) \
  EACH(X, softplus,     SOFTPLUS,     0) EACH(X, softsign,     SOFTSIGN,     0) \
  EACH(X, gelu,         GELU,         0) EACH(X, gelu_tanh,    GELU_TANH,    0) \
  EACH(X, silu,         SILU,         0) EACH(X, mish,         MISH,         0) \
  EACH(X, hard_swish,   HARD_SWISH,   0) EACH(X, abs,          ABS,          0) \
  EACH(X, square,       SQUARE,       0) EACH(X, exp,          EXP,          0) \
  EACH(X, log,          LOG,          0) EACH(X, sqrt,         SQRT,         0)

#define HL_PARAMETERS_0
#define HL_PARAMETERS_1 alpha
#define HL_PARAMETERS_2 alpha, beta

#define HL_FORWARD_OP(X, name, kind, count) \
  X(name, elementwise, HL_FORWARD_##count, hl::forward(activation::name{HL_PARAMETERS_##count}))
#define HL_BACKWARD_OP(X, name, kind, count) \
  X(name##_backward, elementwise, HL_BACKWARD_##count, backward(activation::name{HL_PARAMETERS_##count}))
#define HL_FROM_OUTPUT_OP(X, name) \
  X(name##_backward_from_output, elementwise, HL_FROM_Y, backward_from_output(activation::name{}))

#define HL_FORWARD_OPS(X)                                  \
  HL_ACTIVATIONS(HL_FORWARD_OP, X)                         \
  X(activate, elementwise, HL_F_X, api::own_kernel<Forward>(call, f))

#define HL_BACKWARD_OPS(X)                                                           \
  HL_ACTIVATIONS(HL_BACKWARD_OP, X)                                                  \
  X(activate_backward, elementwise, HL_F_DY, api::own_kernel<Backward>(call, f))     \
  HL_FROM_OUTPUT_OP(X, relu) HL_FROM_OUTPUT_OP(X, sigmoid) HL_FROM_OUTPUT_OP(X, tanh)

#define HL_BIAS_OPS(X)                                                                                \
  X(bias_activate,          elementwise, HL_F_BIAS,    api::shared_kernel<BiasForward>(call, f))      \
  X(bias_activate_backward, map_and_sum, HL_F_BIAS_DY, api::shared_kernel<BiasBackward>(call, f))

#define HL_GATED_OPS(X)                                                                               \
  X(gated_activate,          elementwise, HL_F_GATE,    api::shared_kernel<GatedForward>(call, f))    \
  X(gated_activate_backward, elementwise, HL_F_GATE_DY, api::shared_kernel<GatedBackward>(call, f))

// An aggregate, a map and perhaps a saver give three ops.
#define HL_AGGREGATE(X, name, parameters, ...)      \
  X(row_##name, by_row,    parameters, __VA_ARGS__) \
  X(col_##name, by_column, parameters, __VA_ARGS__) \
  X(all_##name, whole,     parameters, __VA_ARGS__)

#define HL_SUM_OPS(X)                                              \
  HL_AGGREGATE(X, sum,  HL_X,  aggregate::sum{},  map::identity{}) \
  HL_AGGREGATE(X, dot,  HL_AB, aggregate::sum{},  map::multiply{}) \
  HL_AGGREGATE(X, mean, HL_X,  aggregate::mean{}, map::identity{})

#define HL_SCALED_SUM_OPS(X)                                                                                 \
  HL_AGGREGATE(X, sum_scaled, HL_X_FACTORS,  aggregate::sum{}, map::identity{}, saver::scale{beta, alpha})   \
  HL_AGGREGATE(X, dot_scaled, HL_AB_FACTORS, aggregate::sum{}, map::multiply{}, saver::scale{beta, alpha})

#define HL_EXTREME_OPS(X)                                             \
  HL_AGGREGATE(X, max,    HL_X, aggregate::max{},    map::identity{}) \
  HL_AGGREGATE(X, min,    HL_X, aggregate::min{},    map::identity{}) \
  HL_AGGREGATE(X, argmax, HL_X, aggregate::argmax{}, map::identity{}) \
  HL_AGGREGATE(X, argmin, HL_X, aggregate::argmin{}, map::identity{})

#define HL_SPREAD_OPS(X)                                                                                 \
  HL_AGGREGATE(X, squared_distance, HL_AB,       aggregate::sum{},                map::squared_diff{})   \
  HL_AGGREGATE(X, l1_norm,          HL_X,        aggregate::sum{},                map::abs{})            \
  HL_AGGREGATE(X, l2_norm,          HL_X,        aggregate::root_of_sum{},        map::square{})         \
  HL_AGGREGATE(X, variance,         HL_X_SAMPLE, aggregate::variance{correction}, map::identity{})

// A load functor, a row op and a store functor. Further outputs are column sums.
#define HL_SOFTMAX_OPS(X)                                                                                      \
  X(softmax,              row_map, HL_FORWARD_0, map::identity{},      row::softmax{},           binary::copy{}) \
  X(log_softmax,          row_map, HL_FORWARD_0, map::identity{},      row::log_softmax{},       binary::copy{}) \
  X(softmax_backward,     row_map, HL_FROM_Y,    LoadOutputGradient{}, SoftmaxGradient<false>{}, binary::copy{}) \
  X(log_softmax_backward, row_map, HL_FROM_Y,    LoadOutputGradient{}, SoftmaxGradient<true>{},  binary::copy{})

#define HL_CROSS_ENTROPY_OPS(X)                                                    \
  X(softmax_cross_entropy,          cross_entropy, HL_LABELS,    ignored_label)    \
  X(softmax_cross_entropy_backward, cross_entropy, HL_LABELS_DY, ignored_label)

#define HL_CHECKED_EPS call.check_amount("eps", eps)

#define HL_NORM_OPS(X)                                                                                     \
  X(layer_norm, row_map, HL_LAYER, map::identity{}, row::standardize{HL_CHECKED_EPS},                      \
                                   quaternary::multiply_add{})                                             \
  X(rms_norm,   row_map, HL_RMS,   map::identity{}, row::divide_by_rms{HL_CHECKED_EPS},                    \
                                   ternary::multiply{})                                                    \
  X(normalize,  row_map, HL_UNIT,  map::identity{}, row::normalize{HL_CHECKED_EPS}, binary::copy{})

#define HL_NORM_BACKWARD_OP(X, name, parameters, op) \
  X(name##_backward, row_map, parameters, LoadNormGradient{}, row::op{HL_CHECKED_EPS}, StoreNormDerivatives{})

#define HL_NORM_BACKWARD_OPS(X)                                  \
  HL_NORM_BACKWARD_OP(X, layer_norm, HL_NORM_DY, standardize)    \
  HL_NORM_BACKWARD_OP(X, rms_norm,   HL_RMS_DY,  divide_by_rms)  \
  HL_NORM_BACKWARD_OP(X, normalize,  HL_UNIT_DY, normalize)

#define HL_LOSS_OPS(X)                                                                                      \
  X(binary_cross_entropy_with_logits,          elementwise,   HL_LOGITS,     BinaryCrossEntropy{})          \
  X(binary_cross_entropy_with_logits_backward, elementwise,   HL_LOGITS_DY,  BinaryCrossEntropyBackward{})  \
  X(mean_squared_error,                        whole,         HL_TARGETS,    aggregate::mean{},             \
                                                                             map::squared_diff{})           \
  X(mean_squared_error_backward,               mean_backward, HL_TARGETS_DY, SquaredErrorBackward{})

#define HL_BATCH_NORM_OPS(X)                                                       \
  X(batch_norm,           batch_norm, HL_TRAINING,  api::Training{momentum, eps})  \
  X(batch_norm_inference, batch_norm, HL_INFERENCE, api::Inference{eps})           \
  X(batch_norm_backward,  batch_norm, HL_NORM_DY,  api::Gradients{eps})

#define HL_OPTIMIZER_OPS(X)                                                                            \
  X(sgd_step,   optimizer,   HL_SGD,      Sgd{rate, momentum, weight_decay, nesterov})                 \
  X(adam_step,  optimizer,   HL_ADAM,     Adam{step, rate, beta1, beta2, eps, weight_decay, false})    \
  X(adamw_step, optimizer,   HL_ADAMW,    Adam{step, rate, beta1, beta2, eps, weight_decay, true})     \
  X(l1_shrink,  elementwise, HL_X_AMOUNT, Shrink{call.check_amount("amount", amount)})

#define HL_LAYER_OPS(X)                              \
  X(linear_layer,          layer, HL_LINEAR,    f)   \
  X(linear_layer_backward, layer, HL_LINEAR_DY, f)

// These have an engine of their own, or a library, for each device.
#define HL_ENGINE_OPS(X)                                                                                 \
  X(transpose,        transpose,      HL_X,         nullptr)                                             \
  X(gemm,             product,        HL_GEMM,      {trans_a, trans_b, alpha, beta}, {1, 0, 0, 0})       \
  X(gemm_batched,     product,        HL_BATCH,     {trans_a, trans_b, alpha, beta},                     \
                                                    {count, stride_c, stride_a, stride_b})               \
  X(gemv,             vector_product, HL_GEMV,      {trans_a, 0, alpha, beta})                           \
  X(rand_uniform,     random,         HL_SEED,      {seed, offset}, distribution::uniform{})             \
  X(rand_normal,      random,         HL_NORMAL,    {seed, offset}, distribution::normal{mean, stddev})  \
  X(rand_bernoulli,   random,         HL_BERNOULLI, {seed, offset}, distribution::bernoulli{p})          \
  X(dropout,          dropout,        HL_DROP,      {seed, offset}, p)                                   \
  X(dropout_backward, dropout,        HL_DROP_DY,   {seed, offset}, p)                                   \
  X(row_top_k,        top_k,          HL_TOP_K,     nullptr)

// These name the function that runs them, and what else it takes.
#define HL_GATHER_OPS(X)                                                    \
  X(gather_rows,     along_rows, HL_INDEXED,   api::gather_rows)            \
  X(gather_cols,     own_shapes, HL_INDEXED,   api::gather_cols)            \
  X(gather_add_rows, along_rows, HL_ADDED,     api::gather_add_rows, alpha) \
  X(splice,          own_shapes, HL_SPLICE,    api::splice)                 \
  X(splice_backward, own_shapes, HL_SPLICE_DY, api::splice_backward)

#define HL_RUN_OPS(X)                                                                           \
  X(scatter_add_rows,      along_rows, HL_ADDED,         api::scatter_add_rows, alpha)          \
  X(sum_row_ranges,        along_rows, HL_RANGES,        api::sum_ranges, Axis::row)            \
  X(sum_col_ranges,        own_shapes, HL_RANGES,        api::sum_ranges, Axis::column)         \
  X(segment_sum,           along_rows, HL_SEGMENTS,      api::reduce_segments, RunResult::sum)  \
  X(segment_mean,          along_rows, HL_SEGMENTS,      api::reduce_segments, RunResult::mean) \
  X(segment_max,           along_rows, HL_SEGMENTS,      api::reduce_segments, RunResult::max)  \
  X(segment_sum_backward,  along_rows, HL_SEGMENTS_DY,   api::spread_segments, RunResult::sum)  \
  X(segment_mean_backward, along_rows, HL_SEGMENTS_DY,   api::spread_segments, RunResult::mean) \
  X(segment_max_backward,  along_rows, HL_SEGMENTS_DY_X, api::spread_segments, RunResult::max)

#define HL_ELEMENT_OPS(X)                                                                \
  X(lookup,                  own_shapes, HL_LOOKUP,        api::lookup)                  \
  X(add_elements,            own_shapes, HL_ELEMENTS,      api::add_elements, alpha)     \
  X(log_likelihood,          own_shapes, HL_LIKELIHOOD,    api::log_likelihood)          \
  X(log_likelihood_backward, own_shapes, HL_LIKELIHOOD_DY, api::log_likelihood_backward)

#define HL_GROUP_OPS(X)                                                            \
  X(group_max,            own_shapes, HL_FORWARD_0,  api::group_max)               \
  X(group_pnorm,          own_shapes, HL_POWER,      api::group_pnorm, p)          \
  X(group_max_backward,   own_shapes, HL_BACKWARD_0, api::group_max_backward)      \
  X(group_pnorm_backward, own_shapes, HL_POWER_DY,   api::group_pnorm_backward, p)

#define HL_SYMDIAG_OPS(X)                                                                \
  X(symdiag_pack,     own_shapes, HL_PACK,    api::convert_blocks, api::Packing::pack)   \
  X(symdiag_unpack,   own_shapes, HL_UNPACK,  api::convert_blocks, api::Packing::unpack) \
  X(symdiag_multiply, own_shapes, HL_SYMDIAG, api::multiply_blocks)

#define HL_ARRAY_OPS(X)                                                             \
  X(row_sort,           within_rows, HL_SORT,    api::sort,        descending)      \
  X(row_argsort,        within_rows, HL_ARGSORT, api::argsort,     descending)      \
  X(row_sort_by_key,    within_rows, HL_BY_KEY,  api::sort_by_key, descending)      \
  X(row_inclusive_scan, within_rows, HL_X,       api::scan,        Scan::inclusive) \
  X(row_exclusive_scan, within_rows, HL_X,       api::scan,        Scan::exclusive)

#define HL_OPS(X)                                                                        \
  HL_COPY_OPS(X) HL_ARITHMETIC_OPS(X) HL_ORDER_OPS(X) HL_MATH_OPS(X)                     \
  HL_FORWARD_OPS(X) HL_BACKWARD_OPS(X) HL_BIAS_OPS(X) HL_GATED_OPS(X) HL_SUM_OPS(X)      \
  HL_SCALED_SUM_OPS(X) HL_EXTREME_OPS(X) HL_SPREAD_OPS(X) HL_ENGINE_OPS(X)               \
  HL_SOFTMAX_OPS(X) HL_CROSS_ENTROPY_OPS(X) HL_NORM_OPS(X) HL_NORM_BACKWARD_OPS(X)       \
  HL_LOSS_OPS(X) HL_BATCH_NORM_OPS(X) HL_OPTIMIZER_OPS(X) HL_LAYER_OPS(X)               \
  HL_GATHER_OPS(X) HL_RUN_OPS(X) HL_ELEMENT_OPS(X) HL_GROUP_OPS(X) HL_SYMDIAG_OPS(X)  \
  HL_ARRAY_OPS(X)

// clang-format on

// For the expansions of a row's parameters.
#define HL_NOTHING(...)
#define HL_FIRST_NAME(name) name
#define HL_NEXT_NAME(name) , name
#define HL_ARG_NAME(type, name, fallback) , name
#define HL_NEXT_NAMES_OF(name) , HL_NAMES_OF(name)
#define HL_ONE_MORE(name) +1
#define HL_OUTPUTS_OF(parameters) (1 parameters(HL_NOTHING, HL_ONE_MORE, HL_NOTHING, HL_NOTHING))
