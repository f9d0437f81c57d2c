#include "hl/cpu/blas.h"

#include <omp.h>
#include <pthread.h>

#include <condition_variable>
#include <cstdlib>
#include <mutex>

#include "hl/runtime/shared_library.h"

namespace hl::cpu {
namespace {

// From the CBLAS standard, so that any library will do and none is needed to build.
constexpr int kRowMajor = 101;
constexpr int transposition(bool transposed) { return transposed ? 112 : 111; }

template <class T>
struct Routines {
  void (*gemm)(int order, int trans_a, int trans_b, int m, int n, int k, T alpha, const void* a,
               int lda, const void* b, int ldb, T beta, void* c, int ldc);
  void (*gemv)(int order, int trans, int rows, int cols, T alpha, const void* a, int lda,
               const void* x, int x_step, T beta, void* y, int y_step);

  void run(const detail::ProductLayout& p) const {
    const auto ld = [](const hl_view& view) { return static_cast<int>(view.ld); };
    const auto alpha = static_cast<T>(p.alpha);
    const auto beta = static_cast<T>(p.beta);
    if (p.m() > 1 && p.n() > 1) {
      return gemm(kRowMajor, transposition(p.trans_a), transposition(p.trans_b), p.m(), p.n(),
                  p.k(), alpha, p.a.data, ld(p.a), p.b.data, ld(p.b), beta, p.c.data, ld(p.c));
    }
    const detail::VectorProduct v(p);
    gemv(kRowMajor, transposition(v.transposed), static_cast<int>(v.matrix.rows),
         static_cast<int>(v.matrix.cols), alpha, v.matrix.data, ld(v.matrix), v.x, v.x_step, beta,
         v.y, v.y_step);
  }
};

struct Blas {
  explicit Blas(const char* function) {
    const char* chosen = secure_getenv("HL_CBLAS");
    const detail::SharedLibrary library(
        function, {chosen != nullptr && *chosen != '\0' ? chosen : HL_CBLAS_LIBRARY},
        "install OpenBLAS, or name another CBLAS library in HL_CBLAS");
    library.find(floats.gemm, "cblas_sgemm");
    library.find(floats.gemv, "cblas_sgemv");
    library.find(doubles.gemm, "cblas_dgemm");
    library.find(doubles.gemv, "cblas_dgemv");
    library.find_optional(get_threads, "openblas_get_num_threads");
    library.find_optional(set_threads, "openblas_set_num_threads");
  }

  Routines<float> floats{};
  Routines<double> doubles{};
  int (*get_threads)() = nullptr;  // Other libraries follow OpenMP's setting, or their own.
  void (*set_threads)(int) = nullptr;
};

const Blas& blas(const char* function) {
  static const Blas instance(function);
  return instance;
}

// The scopes that are running, which all want one number of threads.
class Turn {
 public:
  explicit Turn(const Blas& library) : library_(library) {}

  void join(int count) {
    const std::unique_lock lock = wait_in_line(count);
    if (users_++ > 0) return;
    count_ = count;
    hosts_count_ = library_.get_threads != nullptr ? library_.get_threads() : count;
    if (hosts_count_ != count_) library_.set_threads(count_);
  }

  void leave() {
    const std::lock_guard lock(mutex_);
    if (--users_ > 0) return;
    if (hosts_count_ != count_) library_.set_threads(hosts_count_);
    changed_.notify_all();
  }

  // OpenBLAS hangs, in the parent or in the child, if fork() finds it at work.
  void before_fork() { static_cast<void>(wait_in_line(0).release()); }
  void after_fork_in_parent() { mutex_.unlock(); }
  // The threads that were waiting are not in the child.
  void after_fork_in_child() { new (this) Turn(library_); }

 private:
  // In order of arrival, so that none starves.
  std::unique_lock<std::mutex> wait_in_line(int count) {
    std::unique_lock lock(mutex_);
    const uint64_t ticket = next_ticket_++;
    changed_.wait(lock, [&] { return ticket == admitted_ && (users_ == 0 || count == count_); });
    ++admitted_;
    changed_.notify_all();
    return lock;
  }

  const Blas& library_;
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t next_ticket_ = 0;
  uint64_t admitted_ = 0;
  int users_ = 0;
  int count_ = 0;
  int hosts_count_ = 0;
};

// The handlers are registered after the library's own, and so run before them.
Turn& turn(const char* function = "") {
  static Turn* const instance = [function] {
    const Blas& library = blas(function);
    auto* made = new Turn(library);
    pthread_atfork([] { turn().before_fork(); }, [] { turn().after_fork_in_parent(); },
                   [] { turn().after_fork_in_child(); });
    return made;
  }();
  return *instance;
}

}  // namespace

void blas_product(const detail::ProductLayout& product) {
  const Blas& library = blas(product.function);
  if (product.c.dtype == HL_F32) return library.floats.run(product);
  library.doubles.run(product);
}

BlasThreads::BlasThreads(const char* function, int count)
    : callers_openmp_threads_(omp_get_max_threads()) {
  turn(function).join(count);
  omp_set_num_threads(count);
}

BlasThreads::~BlasThreads() {
  turn().leave();
  omp_set_num_threads(callers_openmp_threads_);
}

}  // namespace hl::cpu
