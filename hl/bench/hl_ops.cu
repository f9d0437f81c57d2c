// Ops through hl's templates: those that libhl lacks, and some of its own to compare it with.

#include <hl_activation.h>

#include <map>

#include "hl/bench/formulas.h"
#include "hl/bench/ops.h"
#include "hl/harness/templates.h"

namespace hl::bench {
namespace {

template <class On, class T>
struct Ops {
  static T* out(const Operands& o) { return static_cast<T*>(o.out); }
  static const T* x(const Operands& o) { return static_cast<const T*>(o.x); }
  static const T* y(const Operands& o) { return static_cast<const T*>(o.y); }

  template <class F>
  static void of_x(const Operands& o) {
    On::binary(F{}, out(o), x(o), o.rows, o.cols, o.out_ld, o.ld);
  }

  template <class F, bool Row = false, bool Col = false>
  static void of_x_and_y(const Operands& o) {
    On::template ternary<Row, Col>(F{}, out(o), x(o), y(o), o.rows, o.cols, o.out_ld, o.ld,
                                   Col ? 1 : o.ld);
  }

  template <class Agg, class Dst = T>
  static void by_row(const Operands& o) {
    On::rows(Agg{}, map::identity{}, saver::assign{}, o.rows, o.cols, static_cast<Dst*>(o.out), 1,
             x(o), o.ld);
  }

  static void row_dot(const Operands& o) {
    On::rows(aggregate::sum{}, map::multiply{}, saver::assign{}, o.rows, o.cols, out(o), 1, x(o),
             o.ld, y(o), o.ld);
  }

  template <class Agg>
  static void by_column(const Operands& o) {
    On::columns(Agg{}, map::identity{}, saver::assign{}, o.rows, o.cols, out(o), x(o), o.ld);
  }

  static Run find(const std::string& name) {
    std::map<std::string, Run> runs = {
        {"copy", of_x<binary::copy>},
        {"relu", of_x<binary::relu>},
        {"add", of_x_and_y<ternary::add>},
        {"bias_add", of_x_and_y<ternary::add, true>},
        {"row_scale", of_x_and_y<ternary::multiply, false, true>},
        {"row_sum", by_row<aggregate::sum>},
        {"row_max", by_row<aggregate::max>},
        {"row_dot", row_dot},
        {"row_argmax", by_row<aggregate::argmax, int>},
        {"col_sum", by_column<aggregate::sum>},
    };
    if constexpr (!std::is_integral_v<T>) {
      runs.insert({
          {"sigmoid", of_x<binary::sigmoid>},
          {"tanh", of_x<binary::tanh>},
          {"gelu", of_x<Forward<activation::gelu>>},
          {"mish", of_x<Forward<activation::mish>>},
          {"custom", of_x_and_y<Custom>},
          {"row_log_sum_exp", by_row<aggregate::log_sum_exp>},
          {"col_variance", by_column<aggregate::variance>},
      });
    }
    return runs[name];
  }
};

}  // namespace

Run find_op(const std::string& name, hl_dtype dtype, [[maybe_unused]] Place place) {
  if (const Run run = find_user_activation(name, dtype, place)) return run;
  return detail::with_type(dtype, [&](auto element) -> Run {
    using T = decltype(element);
#ifdef __CUDACC__
    if (place == Place::gpu) return Ops<harness::OnGpu, T>::find(name);
#endif
    return Ops<harness::OnCpu, T>::find(name);
  });
}

bool times_libhl() { return true; }

}  // namespace hl::bench
