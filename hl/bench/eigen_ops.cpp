// The benchmark's CPU ops in Eigen, for float32. Eigen's arrays use one thread, so the matrix is
// split among threads here, by hl's rule for when that pays.

#include <Eigen/Core>
#include <map>
#include <unsupported/Eigen/SpecialFunctions>

#include "hl/bench/ops.h"
#include "hl/cpu/workers.h"

namespace hl::bench {
namespace {

using Array = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Row = Eigen::Array<float, 1, Eigen::Dynamic>;
using Column = Eigen::Array<float, Eigen::Dynamic, 1>;
using Stride = Eigen::OuterStride<>;

auto input(const Operands& o) {
  return Eigen::Map<const Array, 0, Stride>(static_cast<const float*>(o.x), o.rows, o.cols,
                                            Stride(o.ld));
}

auto output(const Operands& o) {
  return Eigen::Map<Array, 0, Stride>(static_cast<float*>(o.out), o.rows, o.cols, Stride(o.out_ld));
}

int workers(const Operands& o, int matrices) {
  return cpu::workers_for(int64_t{o.rows} * o.cols * matrices * int64_t{sizeof(float)});
}

// Calls body(first, count) for each thread's share of `length`.
template <class Body>
void share(int threads, int64_t length, Body body) {
  cpu::parallel_for(threads, length,
                    [&](int, int64_t begin, int64_t end) { body(begin, end - begin); });
}

// Eigen vectorises packed narrow rows only when it is given them as one vector.
template <class Formula>
void elementwise(const Operands& o, Formula formula) {
  if (o.ld == o.cols && o.out_ld == o.cols) {
    share(workers(o, 2), int64_t{o.rows} * o.cols, [&](int64_t first, int64_t count) {
      Row::Map(static_cast<float*>(o.out) + first, count) =
          formula(Row::Map(static_cast<const float*>(o.x) + first, count));
    });
  } else {
    share(workers(o, 2), o.rows, [&](int64_t first, int64_t count) {
      output(o).middleRows(first, count) = formula(input(o).middleRows(first, count));
    });
  }
}

template <class Formula>
void by_row(const Operands& o, Formula formula) {
  share(workers(o, 1), o.rows, [&](int64_t first, int64_t count) {
    Column::Map(static_cast<float*>(o.out) + first, count) =
        formula(input(o).middleRows(first, count).rowwise());
  });
}

void sigmoid(const Operands& o) {
  elementwise(o, [](const auto& x) { return x.logistic(); });
}

void tanh(const Operands& o) {
  elementwise(o, [](const auto& x) { return x.tanh(); });
}

void gelu(const Operands& o) {
  elementwise(o, [](const auto& x) { return 0.5F * x * (1 + (x * 0.70710678F).erf()); });
}

void mish(const Operands& o) {
  elementwise(o, [](const auto& x) { return x * x.exp().log1p().tanh(); });
}

void bias_add(const Operands& o) {
  share(workers(o, 3), o.rows, [&](int64_t first, int64_t count) {
    output(o).middleRows(first, count) = input(o).middleRows(first, count).rowwise() +
                                         Row::Map(static_cast<const float*>(o.y), o.cols);
  });
}

void row_sum(const Operands& o) {
  by_row(o, [](const auto& rows) { return rows.sum(); });
}

void row_max(const Operands& o) {
  by_row(o, [](const auto& rows) { return rows.maxCoeff(); });
}

void col_sum(const Operands& o) {
  share(workers(o, 1), o.cols, [&](int64_t first, int64_t count) {
    Row::Map(static_cast<float*>(o.out) + first, count) =
        input(o).middleCols(first, count).colwise().sum();
  });
}

}  // namespace

Run find_op(const std::string& name, hl_dtype dtype, Place place) {
  std::map<std::string, Run> runs = {
      {"sigmoid", sigmoid},   {"tanh", tanh},       {"gelu", gelu},       {"mish", mish},
      {"bias_add", bias_add}, {"row_sum", row_sum}, {"row_max", row_max}, {"col_sum", col_sum}};
  return dtype == HL_F32 && place == Place::cpu ? runs[name] : nullptr;
}

bool times_libhl() { return false; }

}  // namespace hl::bench
