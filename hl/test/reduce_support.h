// Runs one test body along either axis.
#pragma once

#include <numeric>

#include "hl/test/support.h"

namespace hl::test {

struct Along {
  bool rows;

  template <class T>
  int results(const TestMatrix<T>& x) const {
    return rows ? x.rows() : x.cols();
  }

  /// The values behind one result.
  template <class T>
  std::vector<double> line(const TestMatrix<T>& x, int result) const {
    std::vector<double> values(rows ? x.cols() : x.rows());
    for (int k = 0; k < static_cast<int>(values.size()); ++k) {
      values[k] = rows ? x(result, k) : x(k, result);
    }
    return values;
  }

  /// A function of (i, j) in the destination that gives reference(line).
  template <class T, class Reference>
  auto each(const TestMatrix<T>& x, Reference reference) const {
    return [along = *this, &x, reference](int i, int j) { return reference(along.line(x, i + j)); };
  }

  /// A matrix with one result, for these values.
  template <class T>
  TestMatrix<T> single(harness::Device& device, const std::vector<double>& values) const {
    const int count = static_cast<int>(values.size());
    return {device, rows ? Layout{1, count} : Layout{count, 1},
            [&](int i, int j) { return values[i + j]; }};
  }

  template <class T>
  Layout dst_layout(const TestMatrix<T>& x) const {
    return rows ? Layout{x.rows(), 1, x.cols() % 3, 1, 17} : Layout{1, x.cols(), 0, 1, 17};
  }

  template <class Dst, class Agg, class Op, class Saver, class... T>
  void into(TestMatrix<Dst>& dst, Agg agg, Op op, Saver saver, const TestMatrix<T>&... x) const {
    if (rows) {
      reduce_rows(agg, op, saver, dst.view(), x.const_view()...);
    } else {
      reduce_columns(agg, op, saver, dst.view(), x.const_view()...);
    }
  }

  template <class Dst, class Agg, class T>
  TestMatrix<Dst> reduce(harness::Device& device, Agg agg, const TestMatrix<T>& x) const {
    TestMatrix<Dst> dst(device, dst_layout(x));
    into(dst, agg, map::identity{}, saver::assign{}, x);
    return dst;
  }
};

inline constexpr Along kAxes[] = {{true}, {false}};

inline long double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0L);
}

inline auto within(double tolerance) {
  return [tolerance](int, int) { return tolerance; };
}

inline auto constant(double value) { return within(value); }

}  // namespace hl::test
