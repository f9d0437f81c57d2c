// Batch norm on the column and apply engines. A pass that needs the batch's statistics reads its
// matrices twice; inference reads x once.

#include "hl/api/c/each_index.h"
#include "hl/ops/batch_norm.h"

namespace hl::api {
namespace {

using detail::Argument;

constexpr detail::Extent kMatrix = detail::Extent::matrix;
constexpr detail::Extent kRow = detail::Extent::per_column;

struct Training {
  double momentum;
  double eps;
};
struct Inference {
  double eps;
};
struct Gradients {
  double eps;
};

// The steps of one call on matrices of T, and the memory between them.
template <class T, class Sums = detail::Moments<compute_t<T>>>
class Pass {
 public:
  using Real = compute_t<T>;

  explicit Pass(const OpCall& call)
      : call_(call),
        cols_(call.arguments[0].cols),
        pitch_(detail::round_up(cols_, kAlignedCols)),
        memory_(call.function, call.context,
                pitch_ * (kCoefficients * sizeof(Real) + sizeof(Sums))) {}

  detail::AnyRow<Real> row(int position) const {
    return {call_.views[position]->data, call_.views[position]->dtype};
  }

  detail::Coefficients<Real> coefficients() const { return {at(0), at(1), at(2), at(3)}; }

  /// Reduces the columns of the views at these positions.
  template <class Agg, class Map, class... Position>
  const Sums* reduce(Agg agg, Map map, Position... inputs) const {
    auto* sums = reinterpret_cast<Sums*>(at(kCoefficients));
    const detail::ReduceLayout layout = lay_out_reduce(call_.function, detail::Axis::column, false,
                                                       own_row(sums), call_.arguments[inputs]...);
    detail::Reduction<Agg, Map, saver::assign, Sums, T, sizeof...(inputs)> reduction{agg, map, {}};
    on_engine(call_, [&](auto engine) { engine.reduce_columns(reduction, layout); });
    return sums;
  }

  template <class Step>
  void for_each_column(const Step& step) const {
    run_for_each_index(call_, cols_, step);
  }

  void normalize(int x) const {
    const Argument all[] = {call_.arguments[0], call_.arguments[x], own_row(at(0)), own_row(at(1)),
                            own_row(at(2))};
    run_map<1, T, T, Real, Real, Real>(call_, detail::NormalizeColumns{},
                                       lay_out_map<5>(call_.function, all));
  }

  void normalize_backward(int dy, int x) const {
    const Argument all[] = {call_.arguments[0], call_.arguments[dy], call_.arguments[x],
                            own_row(at(0)),     own_row(at(1)),      own_row(at(2)),
                            own_row(at(3))};
    run_map<1, T, T, T, Real, Real, Real, Real>(call_, detail::NormalizeColumnsBackward{},
                                                lay_out_map<7>(call_.function, all));
  }

 private:
  static constexpr int kCoefficients = 4;
  static constexpr int kAlignedCols = 16;

  Real* at(int index) const { return reinterpret_cast<Real*>(memory_.data()) + index * pitch_; }

  template <class U>
  Argument own_row(U* data) const {
    static constexpr detail::ArgumentNames kNames = HL_NAMES_OF(scratch);
    return detail::argument_of(View<U>{data, 1, cols_, cols_}, kNames);
  }

  const OpCall& call_;
  int64_t cols_;
  int64_t pitch_;
  detail::Temporary memory_;
};

// Checks the views beside the matrices of `dtype`, and calls run(T{}) if there is a column.
template <class Run>
void check_and_run(const OpCall& call, hl_dtype dtype,
                   std::initializer_list<detail::Extent> extents, Run run) {
  for (int i = 0; i < call.count; ++i) call.check_dtype_or_float(dtype, i);
  call.check_views(extents, 0);
  const Argument& out = call.arguments[0];
  if (out.rows > INT32_MAX || out.cols > INT32_MAX) fail_side_too_long(call.function, out);
  if (out.cols > 0) detail::with_floating_type(dtype, run);
}

void batch_norm(const OpCall& call, Training settings) {
  enum { kY, kMean, kVariance, kRunningMean, kRunningVariance, kX, kGamma, kBeta };
  call.check_fraction("momentum", settings.momentum);
  call.check_amount("eps", settings.eps);
  const auto run = [&](auto element) {
    using Real = compute_t<decltype(element)>;
    const int64_t rows = call.arguments[kX].rows;
    call.check_scalar("x.rows", rows, rows != 1, "more, for a sample variance");
    // An empty batch has no statistics to follow.
    const double momentum = rows == 0 ? 0 : settings.momentum;
    const Pass<decltype(element)> pass(call);
    pass.for_each_column(detail::TrainColumn<Real>{
        pass.reduce(detail::FindMoments{}, map::identity{}, kX), pass.row(kMean),
        pass.row(kVariance), pass.row(kRunningMean), pass.row(kRunningVariance), pass.row(kGamma),
        pass.row(kBeta), static_cast<Real>(momentum), static_cast<Real>(1 - momentum),
        static_cast<Real>(rows) / static_cast<Real>(rows - 1), static_cast<Real>(settings.eps),
        pass.coefficients()});
    pass.normalize(kX);
  };
  check_and_run(call, call.floating_dtype({kX, kY}),
                {kMatrix, kRow, kRow, kRow, kRow, kMatrix, kRow, kRow}, run);
}

void batch_norm(const OpCall& call, Inference settings) {
  enum { kY, kX, kMean, kVariance, kGamma, kBeta };
  call.check_amount("eps", settings.eps);
  const auto run = [&](auto element) {
    using Real = compute_t<decltype(element)>;
    const Pass<decltype(element)> pass(call);
    pass.for_each_column(detail::InferColumn<Real>{
        pass.row(kMean), pass.row(kVariance), pass.row(kGamma), pass.row(kBeta),
        static_cast<Real>(settings.eps), pass.coefficients()});
    pass.normalize(kX);
  };
  check_and_run(call, call.floating_dtype({kX, kY}), {kMatrix, kMatrix, kRow, kRow, kRow, kRow},
                run);
}

void batch_norm(const OpCall& call, Gradients settings) {
  enum { kDx, kDgamma, kDbeta, kDy, kX, kGamma };
  call.check_amount("eps", settings.eps);
  const auto run = [&](auto element) {
    using Real = compute_t<decltype(element)>;
    const Pass<decltype(element), detail::GradientMoments<Real>> pass(call);
    pass.for_each_column(detail::DifferentiateColumn<Real>{
        pass.reduce(detail::FindGradientMoments<Real>{}, detail::PairUp{}, kDy, kX),
        pass.row(kDgamma), pass.row(kDbeta), pass.row(kGamma),
        static_cast<Real>(call.arguments[kX].rows), static_cast<Real>(settings.eps),
        pass.coefficients()});
    pass.normalize_backward(kDy, kX);
  };
  check_and_run(call, call.floating_dtype({kX, kDx, kDy}),
                {kMatrix, kRow, kRow, kMatrix, kMatrix, kRow}, run);
}

}  // namespace
}  // namespace hl::api

HL_BATCH_NORM_OPS(HL_DEFINE_OP)
