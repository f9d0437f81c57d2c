// Products by cuBLAS, which is loaded on first use. It is column-major, so it is given the
// transposed product: b times a.

#include <cublas_v2.h>

#include <algorithm>
#include <list>

#include "hl/cuda/tuning.h"
#include "hl/cuda/upload.h"
#include "hl/ops/device_ops.h"
#include "hl/runtime/context.h"
#include "hl/runtime/gpu_driver.h"
#include "hl/runtime/shared_library.h"

namespace hl::gpu {
namespace {

using detail::ProductLayout;

struct Cublas {
  explicit Cublas(const char* function) {
    const std::string file = detail::text("libcublas.so.", CUBLAS_VER_MAJOR);
    const detail::SharedLibrary library(function,
                                        {file.c_str(), (HL_CUDA_LIBRARY_DIR "/" + file).c_str()},
                                        "install cuBLAS, or add its folder to LD_LIBRARY_PATH");
    library.find(status_name, "cublasGetStatusName");
    library.find(create, "cublasCreate_v2");
    library.find(set_math_mode, "cublasSetMathMode");
    library.find(set_stream, "cublasSetStream_v2");
    library.find(sgemv, "cublasSgemv_v2");
    library.find(dgemv, "cublasDgemv_v2");
    library.find(gemm, "cublasGemmEx");
    library.find(gemm_batched, "cublasGemmStridedBatchedEx");
    library.find(sgemm_grouped, "cublasSgemmGroupedBatched");
    library.find(dgemm_grouped, "cublasDgemmGroupedBatched");
  }

  void require(const char* function, cublasStatus_t status) const {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    detail::fail(function, status_name(status),
                 status == CUBLAS_STATUS_ALLOC_FAILED ? HL_ERROR_OUT_OF_MEMORY : HL_ERROR_DEVICE);
  }

  decltype(&cublasGetStatusName) status_name = nullptr;
  decltype(&cublasCreate_v2) create = nullptr;
  decltype(&cublasSetMathMode) set_math_mode = nullptr;
  decltype(&cublasSetStream_v2) set_stream = nullptr;
  decltype(&cublasSgemv_v2) sgemv = nullptr;
  decltype(&cublasDgemv_v2) dgemv = nullptr;
  decltype(&cublasSgemmGroupedBatched) sgemm_grouped = nullptr;
  decltype(&cublasDgemmGroupedBatched) dgemm_grouped = nullptr;
  // The header overloads these two in C++.
  cublasStatus_t (*gemm)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                         const void*, const void*, cudaDataType, int, const void*, cudaDataType,
                         int, const void*, void*, cudaDataType, int, cublasComputeType_t,
                         cublasGemmAlgo_t) = nullptr;
  cublasStatus_t (*gemm_batched)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                 int, const void*, const void*, cudaDataType, int, int64_t,
                                 const void*, cudaDataType, int, int64_t, const void*, void*,
                                 cudaDataType, int, int64_t, int, cublasComputeType_t,
                                 cublasGemmAlgo_t) = nullptr;
};

const Cublas& cublas(const char* function) {
  static const Cublas instance(function);
  return instance;
}

struct Handle {
  Id context;
  cublasHandle_t cublas;
  cudaStream_t stream;
  bool lent;
};

// A context's handle goes to a later context, and is never destroyed: that would wait for the
// device, and at exit cuBLAS may be gone first.
std::shared_ptr<Handle> borrow_handle(const char* function, const Cublas& library) {
  static std::mutex mutex;
  static auto* const handles = new std::list<Handle>;
  const Id context = context_id(function);
  const std::lock_guard lock(mutex);
  auto found = std::find_if(handles->begin(), handles->end(), [&](const Handle& handle) {
    return handle.context == context && !handle.lent;
  });
  if (found == handles->end()) {
    const RelaxedCapture relaxed;
    cublasHandle_t made = nullptr;
    library.require(function, library.create(&made));
    // Otherwise cuBLAS may add up parts of a 16-bit product in 16 bits.
    library.require(function,
                    library.set_math_mode(made, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    found = handles->insert(found, {context, made, nullptr, false});
  }
  found->lent = true;
  return {&*found, [](Handle* handle) {
            const std::lock_guard relock(mutex);
            handle->lent = false;
          }};
}

cudaDataType type_of(const hl_view& view) {
  constexpr cudaDataType kTypes[] = {CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_16BF};
  return kTypes[view.dtype];
}

int ld_of(const hl_view& view) { return static_cast<int>(view.ld); }

cublasOperation_t operation(bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

// T is the type of the arithmetic.
template <class T, class Gemv>
cublasStatus_t queue(const Cublas& library, Gemv gemv, cublasHandle_t handle,
                     const ProductLayout& p, cublasComputeType_t compute) {
  const auto alpha = static_cast<T>(p.alpha);
  const auto beta = static_cast<T>(p.beta);
  if (p.count > 1) {
    return library.gemm_batched(handle, operation(p.trans_b), operation(p.trans_a), p.n(), p.m(),
                                p.k(), &alpha, p.b.data, type_of(p.b), ld_of(p.b), p.stride_b,
                                p.a.data, type_of(p.a), ld_of(p.a), p.stride_a, &beta, p.c.data,
                                type_of(p.c), ld_of(p.c), p.stride_c, static_cast<int>(p.count),
                                compute, CUBLAS_GEMM_DEFAULT);
  }
  if (p.a.dtype == dtype_of<T> && (p.m() == 1 || p.n() == 1)) {
    const detail::VectorProduct v(p);
    return gemv(handle, operation(!v.transposed), static_cast<int>(v.matrix.cols),
                static_cast<int>(v.matrix.rows), &alpha, static_cast<const T*>(v.matrix.data),
                ld_of(v.matrix), static_cast<const T*>(v.x), v.x_step, &beta, static_cast<T*>(v.y),
                v.y_step);
  }
  return library.gemm(handle, operation(p.trans_b), operation(p.trans_a), p.n(), p.m(), p.k(),
                      &alpha, p.b.data, type_of(p.b), ld_of(p.b), p.a.data, type_of(p.a),
                      ld_of(p.a), &beta, p.c.data, type_of(p.c), ld_of(p.c), compute,
                      CUBLAS_GEMM_DEFAULT);
}

// Each product is a group of its own.
template <class T, class Grouped>
cublasStatus_t queue_grouped(hl_context& context, Grouped grouped, cublasHandle_t handle,
                             const std::vector<ProductLayout>& products) {
  const auto each = [&](auto field) {
    std::vector<decltype(field(products[0]))> all(products.size());
    std::transform(products.begin(), products.end(), all.begin(), field);
    return all;
  };
  std::vector<void*> addresses;
  addresses.reserve(3 * products.size());
  for (const hl_view ProductLayout::* view :
       {&ProductLayout::b, &ProductLayout::a, &ProductLayout::c}) {
    for (const ProductLayout& p : products) addresses.push_back((p.*view).data);
  }
  const Uploaded table(products[0].function, context, static_cast<const void*>(addresses.data()),
                       addresses.size() * sizeof(void*));
  T* const* matrices = reinterpret_cast<T**>(table.data());
  const size_t count = products.size();
  return grouped(handle, each([](auto& p) { return operation(p.trans_b); }).data(),
                 each([](auto& p) { return operation(p.trans_a); }).data(),
                 each([](auto& p) { return p.n(); }).data(),
                 each([](auto& p) { return p.m(); }).data(),
                 each([](auto& p) { return p.k(); }).data(),
                 each([](auto& p) { return static_cast<T>(p.alpha); }).data(), matrices,
                 each([](auto& p) { return ld_of(p.b); }).data(), matrices + count,
                 each([](auto& p) { return ld_of(p.a); }).data(),
                 each([](auto& p) { return static_cast<T>(p.beta); }).data(), matrices + 2 * count,
                 each([](auto& p) { return ld_of(p.c); }).data(), static_cast<int>(count),
                 std::vector<int>(count, 1).data());
}

// Calls use(library, handle) with the context's handle on the current stream, and checks the
// result.
template <class Use>
void with_handle(const char* function, hl_context& context, Use use) {
  const Cublas& library = cublas(function);
  const std::lock_guard lock(context.blas.mutex);
  if (context.blas.value == nullptr) context.blas.value = borrow_handle(function, library);
  Handle& held = *static_cast<Handle*>(context.blas.value.get());
  if (held.stream != explicit_stream()) {
    library.require(function, library.set_stream(held.cublas, explicit_stream()));
    held.stream = explicit_stream();
  }
  library.require(function, use(library, held.cublas));
}

}  // namespace

void run(hl_context& context, const ProductLayout& product) {
  const bool tf32 = product.a.dtype == HL_F32 && context.tf32;
  with_handle(product.function, context, [&](const Cublas& library, cublasHandle_t handle) {
    return product.a.dtype == HL_F64
               ? queue<double>(library, library.dgemv, handle, product, CUBLAS_COMPUTE_64F)
               : queue<float>(library, library.sgemv, handle, product,
                              tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F);
  });
}

void run(hl_context& context, const detail::ProductList& job) {
  const std::vector<ProductLayout>& products = job.products;
  if (products.size() < tuning::kLeastGroupedProducts ||
      job.mean_work() >= tuning::kLeastUngroupedWork) {
    for (const ProductLayout& product : products) run(context, product);
    return;
  }
  with_handle(products[0].function, context, [&](const Cublas& library, cublasHandle_t handle) {
    return products[0].a.dtype == HL_F64
               ? queue_grouped<double>(context, library.dgemm_grouped, handle, products)
               : queue_grouped<float>(context, library.sgemm_grouped, handle, products);
  });
}

}  // namespace hl::gpu
