// The ops on groups of columns. In a packed matrix each group is a row, for the row engines.

#include "hl/api/c/each_index.h"
#include "hl/api/c/on_device.h"
#include "hl/api/c/packed.h"
#include "hl/ops/group.h"

namespace hl::api {
namespace {

using detail::check;

// The matrices with a row for each group. A forward pass has no dy.
struct Grouped {
  hl_view out;
  hl_view dy;
  hl_view x;
};

// The views are y and x, or dx, dy and x. Calls body() on as many rows as the engines take.
template <int Count, class Body>
void in_groups(const OpCall& call, Body body) {
  constexpr int kX = Count - 1;
  constexpr int kNarrow = kX - 1;
  const hl_view& x = *call.views[kX];
  const int64_t groups = call.views[kNarrow]->cols;
  if (Count == 2) {
    call.check_dtype_or_float(call.floating_dtype({kX}), 0);
  } else {
    call.floating_dtype({kX, 0, kNarrow});
    check_shape(call.function, call.arguments[0], x.rows, x.cols);
  }
  check_shape(call.function, call.arguments[kNarrow], x.rows, groups);
  if (x.cols > INT32_MAX) fail_side_too_long(call.function, call.arguments[kX]);
  if (groups > INT32_MAX) fail_side_too_long(call.function, call.arguments[kNarrow]);
  if (groups > 0 ? x.cols % groups != 0 : x.cols > 0) {
    detail::fail(call.function, detail::text("x.cols is ", x.cols, ", which is no multiple of ",
                                             call.arguments[kNarrow].names->cols, ", ", groups));
  }
  if (call.arguments[0].empty()) return;

  for (int64_t first = 0; first < x.rows; first += INT32_MAX / groups) {
    const int64_t rows = std::min(INT32_MAX / groups, x.rows - first);
    const auto packed = [&](int position) {
      const hl_view& whole = *call.views[position];
      return Packed(&call.context, detail::block_of(whole, first, 0, rows, whole.cols),
                    whole.dtype);
    };
    const auto grouped = [&](const Packed& matrix) {
      const int64_t size = matrix.view().cols / groups;
      return hl_view{matrix.view().data, rows * groups, size, size, matrix.view().dtype};
    };
    const Packed out = packed(0);
    const Packed input = packed(kX);
    input.fill();
    if constexpr (Count == 2) {
      body(Grouped{grouped(out), {}, grouped(input)});
    } else {
      const Packed dy = packed(1);
      dy.fill();
      body(Grouped{grouped(out), grouped(dy), grouped(input)});
    }
    out.write_back();
  }
}

void group_max(const OpCall& call) {
  in_groups<2>(call,
               [&](const Grouped& each) { check(hl_row_max(&call.context, each.out, each.x)); });
}

void row_pnorm(const OpCall& call, const hl_view& out, const hl_view& x, double p) {
  if (p == 1) return check(hl_row_l1_norm(&call.context, out, x));
  if (p == 2) return check(hl_row_l2_norm(&call.context, out, x));
  const hl_view* const views[] = {&out, &x};
  by_row(OpCallOf<2>(call.function, &call.context, detail::kViewNames, views), detail::PNorm{p},
         map::identity{});
}

void group_pnorm(const OpCall& call, double p) {
  call.check_scalar("p", p, p > 0, "above 0");
  in_groups<2>(call, [&](const Grouped& each) { row_pnorm(call, each.out, each.x, p); });
}

// dx = op(dy, a, b), where a and b are stored as A<T> and B<T>.
template <template <class> class A, template <class> class B, class Op>
void spread(const OpCall& call, const Grouped& each, Op op, const hl_view& a, const hl_view& b) {
  const hl_view* const views[] = {&each.out, &each.dy, &a, &b};
  const OpCallOf<4> step(call.function, &call.context, detail::kViewNames, views);
  const detail::ApplyLayout layout = lay_out_elementwise(step);
  detail::with_floating_type(each.x.dtype, [&](auto element) {
    using T = decltype(element);
    run_map<1, T, T, A<T>, B<T>>(step, op, layout);
  });
}

template <class T>
using Same = T;
template <class T>
using Int = int;

struct Count {
  int* places;

  HL_HOST_DEVICE void operator()(int64_t place) const { places[place] = static_cast<int>(place); }
};

void group_max_backward(const OpCall& call) {
  in_groups<3>(call, [&](const Grouped& each) {
    const int64_t size = each.x.cols;
    const detail::Temporary memory(call.function, call.context, (each.x.rows + size) * sizeof(int));
    auto* places = reinterpret_cast<int*>(memory.data());
    const hl_view winners{places + size, each.x.rows, 1, 1, HL_I32};
    run_for_each_index(call, size, Count{places});
    check(hl_row_argmax(&call.context, winners, each.x));
    spread<Int, Int>(call, each, detail::ToWinner{}, winners, {places, 1, size, size, HL_I32});
  });
}

void group_pnorm_backward(const OpCall& call, double p) {
  call.check_scalar("p", p, p > 0, "above 0");
  in_groups<3>(call, [&](const Grouped& each) {
    const hl_dtype real = detail::compute_dtype(each.x.dtype);
    const detail::Temporary memory(call.function, call.context,
                                   each.x.rows * detail::size_of(real));
    const hl_view norms{memory.data(), each.x.rows, 1, 1, real};
    row_pnorm(call, norms, each.x, p);
    p == 2 ? spread<Same, compute_t>(call, each, detail::PNormBackward<true>{p}, each.x, norms)
           : spread<Same, compute_t>(call, each, detail::PNormBackward<false>{p}, each.x, norms);
  });
}

}  // namespace
}  // namespace hl::api

HL_GROUP_OPS(HL_DEFINE_OP)
