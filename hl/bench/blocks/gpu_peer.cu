// cuSPARSE has two block-sparse products, and the faster counts.

#define DISABLE_CUSPARSE_DEPRECATED
#include <cusparse.h>

#include "hl/bench/blocks/peer.h"
#include "hl/harness/cuda_handles.h"

namespace hl::bench {
namespace {

constexpr int kReadThreads = 256;
constexpr int kReadPacks = 4;

void require(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw Error(cusparseGetErrorString(status));
}

__device__ int kept;

__global__ void read_kernel(const int4* data, int64_t count) {
  const int64_t first = int64_t{blockIdx.x} * kReadThreads * kReadPacks + threadIdx.x;
  int mixed = 0;
  for (int i = 0; i < kReadPacks; ++i) {
    const int4 pack = data[::min(first + int64_t{i} * kReadThreads, count - 1)];
    mixed ^= pack.x ^ pack.y ^ pack.z ^ pack.w;
  }
  if (mixed == 1) kept = mixed;
}

}  // namespace

template <class T>
double time_cusparse(harness::Device& device, Matrix<T>& y, const SymdiagMatrix<T>& a,
                     const Matrix<T>& x) {
  Matrix<T> blocks = full_blocks(a);
  const int n = a.block_side();
  const auto nodes = static_cast<int>(a.row_nodes());
  const auto count = static_cast<int>(a.columns().size());
  const cudaDataType type = sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_64F;
  const T one = 1;
  const T zero = 0;
  cusparseHandle_t handle = nullptr;
  cusparseMatDescr_t general = nullptr;
  require(cusparseCreate(&handle));
  require(cusparseSetStream(handle, a.device().stream()));
  require(cusparseCreateMatDescr(&general));
  const auto bsrmv = std::get<sizeof(T) / 8>(std::pair(&cusparseSbsrmv, &cusparseDbsrmv));
  cusparseConstDnVecDescr_t in = nullptr;
  cusparseDnVecDescr_t out = nullptr;
  require(cusparseCreateConstDnVec(&in, x.size(), x.data(), type));
  require(cusparseCreateDnVec(&out, y.size(), y.data(), type));

  double best = std::numeric_limits<double>::infinity();
  const auto time = [&](auto call) {
    best = std::min(best, device.time_us([&](int /*set*/) { require(call()); }, 1));
  };
  // A symmetric block is the same by rows and by columns.
  for (const bool by_rows : {true, false}) {
    time([&] {
      return bsrmv(handle, by_rows ? CUSPARSE_DIRECTION_ROW : CUSPARSE_DIRECTION_COLUMN,
                   CUSPARSE_OPERATION_NON_TRANSPOSE, nodes, nodes, count, &one, general,
                   blocks.data(), a.row_map().data(), a.columns().data(), n, x.data(), &zero,
                   y.data());
    });
    cusparseConstSpMatDescr_t matrix = nullptr;
    require(cusparseCreateConstBsr(&matrix, nodes, nodes, count, n, n, a.row_map().data(),
                                   a.columns().data(), blocks.data(), CUSPARSE_INDEX_32I,
                                   CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type,
                                   by_rows ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL));
    const auto generic = [&](auto function, auto* last) {
      return function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, in, &zero, out, type,
                      CUSPARSE_SPMV_ALG_DEFAULT, last);
    };
    // Before CUDA 13.0.1 it takes no blocks.
    if (size_t bytes = 0; generic(cusparseSpMV_bufferSize, &bytes) == CUSPARSE_STATUS_SUCCESS) {
      Array<char> buffer(static_cast<int64_t>(bytes), a.device());
      time([&] { return generic(cusparseSpMV, buffer.data()); });
    }
    cusparseDestroySpMat(matrix);
  }
  cusparseDestroyDnVec(in);
  cusparseDestroyDnVec(out);
  cusparseDestroyMatDescr(general);
  cusparseDestroy(handle);
  return best;
}

template double time_cusparse(harness::Device&, Matrix<float>&, const SymdiagMatrix<float>&,
                              const Matrix<float>&);
template double time_cusparse(harness::Device&, Matrix<double>&, const SymdiagMatrix<double>&,
                              const Matrix<double>&);

double time_gpu_read(harness::Device& device, const void* data, int64_t bytes) {
  const int64_t count = bytes / int64_t{sizeof(int4)};
  const auto blocks =
      static_cast<unsigned>(detail::ceil_div(count, int64_t{kReadThreads} * kReadPacks));
  return device.time_us(
      [&](int /*set*/) {
        read_kernel<<<blocks, kReadThreads, 0, gpu::stream()>>>(static_cast<const int4*>(data),
                                                                count);
      },
      1);
}

}  // namespace hl::bench
