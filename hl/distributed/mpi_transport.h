#pragma once

#include <mpi.h>

#include <array>

#include "hl/distributed/transport.h"

namespace hl::distributed {

/// What must be the same in every rank's call.
struct Signature {
  enum Call : int64_t { create, all_reduce, broadcast };

  Call call;
  int64_t setting;  // Whether the context is on a GPU, the reduction, or the root.
  hl_view x;
};

/// For host memory, over a duplicate of the caller's communicator.
class MpiTransport : public Transport {
 public:
  MpiTransport(const char* function, MPI_Comm callers);
  ~MpiTransport() override;
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  void sum(const char* function, void* data, int64_t count, hl_dtype dtype) override;
  void broadcast(const char* function, void* data, int64_t bytes, int root) override;

  /// Before each call, every rank makes one of these two, so that none waits for data that will not
  /// come. The first throws if the calls differ, or if a rank made the second.
  void agree(const char* function, const Signature& own);
  void withdraw(const char* function);

 private:
  static constexpr int kFields = 6;
  using Fields = std::array<int64_t, kFields>;

  struct Range {
    Fields least;
    Fields most;
  };

  Range range_of(const char* function, const Fields& own);

  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace hl::distributed
