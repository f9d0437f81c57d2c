// The wording of every refusal.

#include <algorithm>

#include "hl/core/apply_layout.h"
#include "hl/core/dtype.h"

namespace hl::detail {
namespace {

std::string name_and_shape(const Argument& matrix) {
  return text(matrix.names->data, " is ", matrix.rows, " x ", matrix.cols);
}

std::string describe(const Argument& matrix, Flaw flaw) {
  const ArgumentNames& names = *matrix.names;
  switch (flaw) {
    case Flaw::negative_rows:
      return text(names.rows, " is ", matrix.rows, ", which is negative");
    case Flaw::negative_cols:
      return text(names.cols, " is ", matrix.cols, ", which is negative");
    case Flaw::short_ld:
      return text(names.ld, " is ", matrix.ld, ", less than the row length of ", matrix.cols);
    case Flaw::null:
      return text(names.data, " is null, but has shape ", matrix.rows, " x ", matrix.cols);
    case Flaw::misaligned:
      return text(names.data, " is ", matrix.data, ", which is not aligned to its ",
                  matrix.alignment, "-byte type");
    case Flaw::vast:
      break;
  }
  return text(name_and_shape(matrix), " and ", names.ld, " is ", matrix.ld,
              ", which spans more than 2^53 elements");
}

}  // namespace

void fail(const char* function, const std::string& problem, hl_status status) {
  throw Error(text(function, ": ", problem), status);
}

void fail_dtype(const char* function, const char* name, int dtype) {
  fail(function, text(name, ".dtype is ", dtype, ", which is no hl_dtype"));
}

void fail_mixed_dtypes(const char* function, const char* name, hl_dtype dtype, const char* other,
                       hl_dtype others) {
  fail(function, text(name, " is ", name_of(dtype), ", but ", other, " is ", name_of(others)));
}

void fail_matrix(const char* function, Argument matrix, Flaw flaw) {
  fail(function, describe(matrix, flaw));
}

void fail_overlap(const char* function, Argument output, Argument other) {
  fail(function, text("the output ", output.names->data, " (", output.data, ") overlaps ",
                      other.names->data, " (", other.data, ")"));
}

void fail_shape(const char* function, Argument matrix, int64_t rows, int64_t cols) {
  fail(function, text(name_and_shape(matrix), ", which does not match ", rows, " x ", cols));
}

void fail_side_too_long(const char* function, Argument matrix) {
  fail(function, name_and_shape(matrix) + ", past the limit of 2^31 - 1 a side");
}

void fail_too_many_to_index(const char* function, Argument matrix) {
  fail(function, name_and_shape(matrix) + ", past the 2^31 - 1 elements that an int can count");
}

void fail_places(const char* function, const Place* places, int count) {
  if (const auto at = std::find(places, places + count, Place::opencl) - places; at < count) {
    fail(function,
         text(kViewNames[at].data,
              " is on an OpenCL device, which runs only functors from text: use hl::TextFunctor"),
         HL_ERROR_UNSUPPORTED);
  }
  int other = 1;
  while (places[other] == places[0]) ++other;
  const auto where = [&](int i) {
    return text(kViewNames[i].data, " is on the ", places[i] == Place::cpu ? "CPU" : "GPU");
  };
  fail(function, where(0) + ", but " + where(other));
}

std::string guard_problem(const ApplyOperand& operand) {
  return text("the functor changed ", operand.name,
              ", which is broadcast, const or overlaps another operand");
}

}  // namespace hl::detail
