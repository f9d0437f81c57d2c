// The templates of one device. hl_cpu_matrix_kernel.cuh and hl_gpu_matrix_kernel.cuh each include
// this file, with HL_FUNCTION(name) giving their prefix and HL_ENGINE their engine.
//
// Matrices are row-major: element (i, j) is A[i * lda + j], for i < dimM and j < dimN. An operand
// that is only read may be a pointer to const.

/// op(A[i,j]) for each element.
template <class T = void, class Op, class PA>
void HL_FUNCTION(apply_unary_op)(Op op, PA A, int dimM, int dimN, int lda) {
  using hl::detail::Strided;
  hl::detail::apply_matrices<HL_ENGINE, T, false, false>(__func__, op, dimM, dimN, Strided{A, lda});
}

/// op(A[i,j], B[i,j]). As a row vector B gives B[j], as a column vector B[i * ldb], as both B[0].
template <class T = void, class Op, bool BAsRowVector = false, bool BAsColVector = false, class PA,
          class PB>
void HL_FUNCTION(apply_binary_op)(Op op, PA A, PB B, int dimM, int dimN, int lda, int ldb) {
  using hl::detail::Strided;
  hl::detail::apply_matrices<HL_ENGINE, T, BAsRowVector, BAsColVector>(
      __func__, op, dimM, dimN, Strided{B, ldb}, Strided{A, lda});
}

/// op(A[i,j], B[i,j], C[i,j]). The flags broadcast C.
template <class T = void, class Op, bool CAsRowVector = false, bool CAsColVector = false, class PA,
          class PB, class PC>
void HL_FUNCTION(apply_ternary_op)(Op op, PA A, PB B, PC C, int dimM, int dimN, int lda, int ldb,
                                   int ldc) {
  using hl::detail::Strided;
  hl::detail::apply_matrices<HL_ENGINE, T, CAsRowVector, CAsColVector>(
      __func__, op, dimM, dimN, Strided{C, ldc}, Strided{A, lda}, Strided{B, ldb});
}

/// op(A[i,j], B[i,j], C[i,j], D[i,j]).
template <class T = void, class Op, class PA, class PB, class PC, class PD>
void HL_FUNCTION(apply_quaternary_op)(Op op, PA A, PB B, PC C, PD D, int dimM, int dimN, int lda,
                                      int ldb, int ldc, int ldd) {
  using hl::detail::Strided;
  hl::detail::apply_matrices<HL_ENGINE, T, false, false>(
      __func__, op, dimM, dimN, Strided{D, ldd}, Strided{A, lda}, Strided{B, ldb}, Strided{C, ldc});
}

/// dst[i * ld] = sv(dst[i * ld], agg over j of op(A[i,j])).
template <class Agg, class Op, class Saver, class PDst, class PA>
void HL_FUNCTION(matrix_row_op)(Agg agg, Op op, Saver sv, int dimM, int dimN, PDst dst, int ld,
                                PA A, int lda) {
  using hl::detail::Strided;
  hl::detail::reduce_matrices<HL_ENGINE, hl::detail::Axis::row>(__func__, agg, op, sv, dimM, dimN,
                                                                Strided{dst, ld}, Strided{A, lda});
}

/// dst[i * ld] = sv(dst[i * ld], agg over j of op(A[i,j], B[i,j])).
template <class Agg, class Op, class Saver, class PDst, class PA, class PB>
void HL_FUNCTION(matrix_row_op)(Agg agg, Op op, Saver sv, int dimM, int dimN, PDst dst, int ld,
                                PA A, int lda, PB B, int ldb) {
  using hl::detail::Strided;
  hl::detail::reduce_matrices<HL_ENGINE, hl::detail::Axis::row>(
      __func__, agg, op, sv, dimM, dimN, Strided{dst, ld}, Strided{A, lda}, Strided{B, ldb});
}

/// The same, with a default-constructed Saver that the caller names.
template <class Saver, class Agg, class Op, class PDst, class PA, class PB>
void HL_FUNCTION(matrix_row_op)(Agg agg, Op op, int dimM, int dimN, PDst dst, int ld, PA A, int lda,
                                PB B, int ldb) {
  HL_FUNCTION(matrix_row_op)(agg, op, Saver{}, dimM, dimN, dst, ld, A, lda, B, ldb);
}

/// dst[j] = sv(dst[j], agg over i of op(A[i,j])).
template <class Agg, class Op, class Saver, class PDst, class PA>
void HL_FUNCTION(matrix_column_op)(Agg agg, Op op, Saver sv, int dimM, int dimN, PDst dst, PA A,
                                   int lda) {
  using hl::detail::Strided;
  hl::detail::reduce_matrices<HL_ENGINE, hl::detail::Axis::column>(
      __func__, agg, op, sv, dimM, dimN, Strided{dst, dimN}, Strided{A, lda});
}

/// dst[j] = sv(dst[j], agg over i of op(A[i,j], B[i,j])).
template <class Agg, class Op, class Saver, class PDst, class PA, class PB>
void HL_FUNCTION(matrix_column_op)(Agg agg, Op op, Saver sv, int dimM, int dimN, PDst dst, PA A,
                                   int lda, PB B, int ldb) {
  using hl::detail::Strided;
  hl::detail::reduce_matrices<HL_ENGINE, hl::detail::Axis::column>(
      __func__, agg, op, sv, dimM, dimN, Strided{dst, dimN}, Strided{A, lda}, Strided{B, ldb});
}
