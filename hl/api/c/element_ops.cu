// The ops on lists of a matrix's elements.

#include "hl/api/c/runs.h"

namespace hl::api {
namespace {

using detail::element_of;

struct BadPositions {
  explicit BadPositions(const OpCall& call)
      : rows(call, "positions holds a row that the matrix lacks"),
        cols(call, "positions holds a column that the matrix lacks") {}

  void finish() const {
    rows.finish();
    cols.finish();
  }

  BadValues rows;
  BadValues cols;
};

// Gives each listed element's offset in a matrix, or -1 for a bad position.
struct Offsets {
  Offsets(const BadPositions& bad, const Pairs& positions, const hl_view& matrix)
      : rows(bad.rows.indices(positions.first, 0, matrix.rows)),
        cols(bad.cols.indices(positions.second, 0, matrix.cols)),
        ld(matrix.ld) {}

  HL_HOST_DEVICE int64_t operator()(int64_t place) const {
    const int row = rows[place];
    const int col = row >= 0 ? cols[place] : -1;
    return col >= 0 ? row * ld + col : -1;
  }

  detail::Indices rows;
  detail::Indices cols;
  int64_t ld;
};

template <class Word>
struct Lookup {
  hl_view out;
  const Word* x;
  Offsets offsets;

  HL_HOST_DEVICE void operator()(int64_t place) const {
    if (const int64_t offset = offsets(place); offset >= 0)
      element_of<Word>(out, place, 0) = x[offset];
  }
};

void lookup(OpCall& call) {
  enum { kOut, kX, kPositions };
  const hl_view& x = *call.views[kX];
  call.check_output_dtype(x.dtype, x.dtype);
  const Pairs positions = pairs_at(call, kPositions, call.views[kPositions]->rows);
  const hl_view out = column_at(call, kOut, positions.first.size);
  call.further_bytes = call.arguments[kOut].bytes() - call.arguments[kX].bytes();
  if (out.rows == 0) return;
  const BadPositions bad(call);
  detail::with_word_type(x.dtype, [&](auto word) {
    using Word = decltype(word);
    run_for_each_index(call, out.rows,
                       Lookup<Word>{out, static_cast<const Word*>(x.data), {bad, positions, x}});
  });
  bad.finish();
}

// A call's last two views.
struct Elements {
  explicit Elements(const OpCall& call)
      : positions(pairs_at(call, call.count - 2, call.views[call.count - 2]->rows)),
        weights(column_at(call, call.count - 1, positions.first.size)) {}

  Pairs positions;
  hl_view weights;
};

// The matrix's memory is one long column, whose rows are the offsets.
void add_at(const OpCall& call, const hl_view& matrix, const Offsets& offsets, const hl_view& terms,
            double alpha) {
  const int64_t length =
      matrix.rows > 0 && matrix.cols > 0 ? (matrix.rows - 1) * matrix.ld + matrix.cols : 0;
  scatter_add(call, {matrix.data, length, 1, 1, matrix.dtype}, terms, alpha, offsets);
}

void add_elements(OpCall& call, double alpha) {
  check_sum_types(call, 2);
  const Elements elements(call);
  call.further_bytes = 2 * call.arguments[2].bytes() - call.arguments[0].bytes();
  if (elements.weights.rows == 0) return;
  const BadPositions bad(call);
  add_at(call, *call.views[0], {bad, elements.positions, *call.views[0]}, elements.weights, alpha);
  bad.finish();
}

// weight * log(p), or with a `dout`, that times its derivative.
template <class T>
struct LikelihoodTerm {
  using Real = compute_t<T>;

  Real* terms;
  const T* p;
  Offsets offsets;
  hl_view weights;
  const Real* dout;

  HL_HOST_DEVICE void operator()(int64_t place) const {
    const int64_t offset = offsets(place);
    const Real weight = element_of<T>(weights, place, 0);
    if (offset < 0 || weight == 0) {
      terms[place] = 0;
      return;
    }
    const Real chance = p[offset];
    terms[place] = dout == nullptr ? weight * hl::log(chance) : *dout * weight / chance;
  }
};

// The views end with the scalar, p, the positions and the weights. Calls use(terms, bad, elements).
template <class Use>
void with_terms(OpCall& call, bool backward, Use use) {
  const int scalar = call.count - 4;
  const hl_view& p = *call.views[scalar + 1];
  const hl_dtype real = detail::compute_dtype(call.floating_dtype({scalar + 1, scalar + 3}));
  call.check_output_dtype(real, real, scalar);
  check_shape(call.function, call.arguments[scalar], 1, 1);
  const Elements elements(call);
  const int64_t count = elements.weights.rows;
  call.further_bytes = call.arguments[scalar + 3].bytes() - call.arguments[scalar + 1].bytes();

  const BadPositions bad(call);
  const detail::Temporary memory(call.function, call.context, count * detail::size_of(real));
  detail::with_floating_type(p.dtype, [&](auto element) {
    using T = decltype(element);
    if (count == 0) return;
    run_for_each_index(
        call, count,
        LikelihoodTerm<T>{
            reinterpret_cast<compute_t<T>*>(memory.data()),
            static_cast<const T*>(p.data),
            {bad, elements.positions, p},
            elements.weights,
            backward ? static_cast<compute_t<T>*>(call.views[scalar]->data) : nullptr});
  });
  use(hl_view{memory.data(), count, 1, 1, real}, bad, elements);
  bad.finish();
}

void log_likelihood(OpCall& call) {
  with_terms(call, false,
             [&](const hl_view& terms, const BadPositions& /*bad*/, const Elements& /*elements*/) {
               detail::check(hl_all_sum(&call.context, *call.views[0], terms));
             });
}

void log_likelihood_backward(OpCall& call) {
  const hl_view& dp = *call.views[0];
  call.check_dtype_or_float(call.floating_dtype({2}), 0);
  check_shape(call.function, call.arguments[2], dp.rows, dp.cols);
  with_terms(call, true,
             [&](const hl_view& terms, const BadPositions& bad, const Elements& elements) {
               detail::check(hl_fill(&call.context, dp, 0));
               if (terms.rows > 0) add_at(call, dp, {bad, elements.positions, dp}, terms, 1);
             });
}

}  // namespace
}  // namespace hl::api

HL_ELEMENT_OPS(HL_DEFINE_OP)
