// Element types and views as the C interface names them.
#pragma once

#include "hl/core/argument.h"
#include "hl/core/c_types.h"

namespace hl {
namespace detail {

inline constexpr int kDtypeCount = 5;
inline constexpr const char* kDtypeNames[kDtypeCount] = {"float32", "float64", "float16",
                                                         "bfloat16", "int32"};

template <class T>
constexpr hl_dtype find_dtype() {
  static_assert(is_element_v<T>,
                "hl: elements must be float, double, int, hl::half or hl::bfloat16");
  if (std::is_same_v<T, float>) return HL_F32;
  if (std::is_same_v<T, double>) return HL_F64;
  if (std::is_same_v<T, half>) return HL_F16;
  return std::is_same_v<T, bfloat16> ? HL_BF16 : HL_I32;
}

/// Returns visit(T{}) for the element type T of a dtype that is not HL_I32.
template <class Visit>
auto with_floating_type(hl_dtype dtype, Visit visit) {
  if (dtype == HL_F32) return visit(float{});
  if (dtype == HL_F64) return visit(double{});
  if (dtype == HL_F16) return visit(half{});
  return visit(bfloat16{});
}

template <class Visit>
auto with_type(hl_dtype dtype, Visit visit) {
  if (dtype == HL_I32) return visit(int{});
  return with_floating_type(dtype, visit);
}

inline int size_of(hl_dtype dtype) {
  constexpr int kSizes[kDtypeCount] = {4, 8, 2, 2, 4};
  return kSizes[dtype];
}

/// Calls visit(Word{}) for the unsigned type of the elements' size.
template <class Visit>
void with_word_type(hl_dtype dtype, Visit visit) {
  if (size_of(dtype) == 2) return visit(uint16_t{});
  if (size_of(dtype) == 4) return visit(uint32_t{});
  visit(uint64_t{});
}

inline const char* name_of(hl_dtype dtype) { return kDtypeNames[dtype]; }

/// The type that holds results computed from `dtype` with no further rounding.
inline hl_dtype compute_dtype(hl_dtype dtype) { return size_of(dtype) == 2 ? HL_F32 : dtype; }

[[noreturn]] HL_API void fail_dtype(const char* function, const char* name, int dtype);
[[noreturn]] HL_API void fail_mixed_dtypes(const char* function, const char* name, hl_dtype dtype,
                                           const char* other, hl_dtype others);

inline void check_same_dtype(const char* function, const char* name, hl_dtype dtype,
                             const char* other, hl_dtype others) {
  if (dtype != others) fail_mixed_dtypes(function, name, dtype, other, others);
}

/// Refuses a dtype that is none of hl's. Nothing else about the view is checked.
inline Argument argument_of(const char* function, const hl_view& view, const ArgumentNames& names) {
  // C lets an enum hold any int; C++ does not.
  const auto dtype = bit_cast<int>(view.dtype);
  if (dtype < 0 || dtype >= kDtypeCount) fail_dtype(function, names.data, dtype);
  const int size = size_of(view.dtype);
  return {view.data, view.rows, view.cols, view.ld, size, size, false, &names};
}

/// rows x cols elements from (row, col).
inline hl_view block_of(const hl_view& view, int64_t row, int64_t col, int64_t rows, int64_t cols) {
  return {static_cast<char*>(view.data) + (row * view.ld + col) * size_of(view.dtype), rows, cols,
          view.ld, view.dtype};
}

}  // namespace detail

template <class T>
inline constexpr hl_dtype dtype_of = detail::find_dtype<std::remove_const_t<T>>();

template <class T>
hl_view c_view(const View<T>& view) {
  return {const_cast<std::remove_const_t<T>*>(view.data), view.rows, view.cols, view.ld,
          dtype_of<T>};
}

}  // namespace hl

/// The names of the view parameter `name`.
#define HL_NAMES_OF(name) \
  hl::detail::ArgumentNames{#name, #name ".rows", #name ".cols", #name ".ld"}
