// NCCL is loaded on first use.

#include "hl/distributed/nccl_transport.h"

#include "hl/runtime/gpu_device.h"
#include "hl/runtime/shared_library.h"

namespace hl::distributed {
namespace {

// From NCCL 2's binary interface, so that it is not needed to build.
enum NcclType { kInt8 = 0, kInt32 = 2, kFloat32 = 7, kFloat64 = 8 };
constexpr int kSum = 0;
struct UniqueId {
  char bytes[128];
};

struct Nccl {
  explicit Nccl(const char* function) {
    const detail::SharedLibrary library(function, {"libnccl.so.2"},
                                        "install NCCL, or add its folder to LD_LIBRARY_PATH");
    library.find(error_string, "ncclGetErrorString");
    library.find(last_error, "ncclGetLastError");
    library.find(get_unique_id, "ncclGetUniqueId");
    library.find(init_rank, "ncclCommInitRank");
    library.find(destroy, "ncclCommDestroy");
    library.find(count, "ncclCommCount");
    library.find(user_rank, "ncclCommUserRank");
    library.find(device, "ncclCommCuDevice");
    library.find(all_reduce, "ncclAllReduce");
    library.find(broadcast, "ncclBroadcast");
  }

  void require(const char* function, int status) const {
    if (status == 0) return;
    detail::fail(function, detail::text("NCCL: ", error_string(status), ". ", last_error(nullptr)),
                 HL_ERROR_DEVICE);
  }

  const char* (*error_string)(int status) = nullptr;
  const char* (*last_error)(void* communicator) = nullptr;
  int (*get_unique_id)(UniqueId* id) = nullptr;
  int (*init_rank)(void** communicator, int size, UniqueId id, int rank) = nullptr;
  int (*destroy)(void* communicator) = nullptr;
  int (*count)(void* communicator, int* size) = nullptr;
  int (*user_rank)(void* communicator, int* rank) = nullptr;
  int (*device)(void* communicator, int* gpu) = nullptr;
  int (*all_reduce)(const void* from, void* to, size_t count, NcclType type, int reduction,
                    void* communicator, gpu::Stream stream) = nullptr;
  int (*broadcast)(const void* from, void* to, size_t count, NcclType type, int root,
                   void* communicator, gpu::Stream stream) = nullptr;
};

const Nccl& nccl(const char* function) {
  static const Nccl instance(function);
  return instance;
}

class NcclTransport : public Transport {
 public:
  NcclTransport(const char* function, std::shared_ptr<void> communicator)
      : library_(nccl(function)), communicator_(std::move(communicator)) {
    library_.require(function, library_.user_rank(communicator_.get(), &rank_));
    library_.require(function, library_.count(communicator_.get(), &size_));
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void sum(const char* function, void* data, int64_t count, hl_dtype dtype) override {
    const NcclType type = dtype == HL_F32 ? kFloat32 : (dtype == HL_F64 ? kFloat64 : kInt32);
    library_.require(function, library_.all_reduce(data, data, count, type, kSum,
                                                   communicator_.get(), gpu::explicit_stream()));
  }

  void broadcast(const char* function, void* data, int64_t bytes, int root) override {
    library_.require(function, library_.broadcast(data, data, bytes, kInt8, root,
                                                  communicator_.get(), gpu::explicit_stream()));
  }

 private:
  const Nccl& library_;
  std::shared_ptr<void> communicator_;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace

std::function<std::unique_ptr<Transport>()> prepare_nccl(const char* function, Transport& host) {
  const Nccl& library = nccl(function);
  UniqueId id{};
  if (host.rank() == 0) library.require(function, library.get_unique_id(&id));
  return [function, &host, &library, id]() mutable {
    host.broadcast(function, &id, sizeof(id), 0);
    void* made = nullptr;
    library.require(function, library.init_rank(&made, host.size(), id, host.rank()));
    const auto destroy = [&library](void* communicator) {
      if (others_may_join_teardown()) library.destroy(communicator);
    };
    return std::make_unique<NcclTransport>(function, std::shared_ptr<void>(made, destroy));
  };
}

std::unique_ptr<Transport> borrow_nccl(const char* function, void* communicator, int gpu) {
  const Nccl& library = nccl(function);
  int its_gpu = 0;
  library.require(function, library.device(communicator, &its_gpu));
  if (its_gpu != gpu) {
    detail::fail(function,
                 detail::text("communicator is on cuda:", its_gpu, ", but ctx is on cuda:", gpu));
  }
  return std::make_unique<NcclTransport>(
      function, std::shared_ptr<void>(std::shared_ptr<void>(), communicator));
}

}  // namespace hl::distributed
