// hl_distributed.h: checks a call on every rank, packs its matrix, and hands it to a transport.

#include <optional>

#include "hl/api/c/op_call.h"
#include "hl/api/c/packed.h"
#include "hl/distributed/mpi_transport.h"
#include "hl/distributed/nccl_transport.h"
#include "hl/runtime/context.h"
#include "hl_distributed.h"

using hl::api::guarded;
using hl::api::Packed;
using hl::detail::check;
using hl::detail::fail;
using hl::detail::text;
using hl::distributed::MpiTransport;
using hl::distributed::Signature;

/// Recordings keep copies.
struct hl_group {
  /// Runs prepare(), which checks this rank's call and gives its signature. Throws on every rank if
  /// that throws on one, or the signatures differ.
  template <class Prepare>
  void agree(const char* function, Prepare prepare) const {
    Signature own{};
    try {
      own = prepare();
    } catch (...) {
      if (host != nullptr) host->withdraw(function);
      throw;
    }
    if (host != nullptr) host->agree(function, own);
  }

  hl_context* context;
  std::shared_ptr<MpiTransport> host;  // Null with the caller's NCCL communicator.
  std::shared_ptr<hl::distributed::Transport> transport;
};

namespace {

void check_setting(const hl::api::OpCall& call, const hl_group& group, const Signature& request) {
  if (request.call == Signature::broadcast) {
    const int last = group.transport->size() - 1;
    if (request.setting >= 0 && request.setting <= last) return;
    fail(call.function, text("root is ", request.setting, ", outside 0 to ", last));
  }
  call.check_scalar("reduction", request.setting,
                    request.setting == HL_REDUCE_SUM || request.setting == HL_REDUCE_MEAN,
                    "HL_REDUCE_SUM or HL_REDUCE_MEAN");
  if (request.setting == HL_REDUCE_MEAN) call.floating_dtype({0});
}

void exchange(const char* function, const hl_group& group, const Signature& request,
              const Packed& packed) {
  hl::distributed::Transport& transport = *group.transport;
  const hl_view& view = packed.view();
  if (request.call == Signature::broadcast) {
    const auto root = static_cast<int>(request.setting);
    if (transport.rank() == root) packed.fill();
    transport.broadcast(function, view.data, packed.bytes(), root);
    if (transport.rank() != root) packed.write_back();
    return;
  }
  packed.fill();
  transport.sum(function, view.data, packed.count(), view.dtype);
  if (request.setting == HL_REDUCE_MEAN) {
    check(hl_divide_scalar(group.context, view, view, transport.size()));
  }
  packed.write_back();
}

void run(const char* function, const hl_group& group, const Signature& request) {
  static constexpr hl::detail::ArgumentNames kNames[] = {HL_NAMES_OF(x)};
  const hl_view& x = request.x;
  const hl_view* const views[] = {&x};
  std::optional<hl::api::OpCallOf<1>> call;
  std::optional<Packed> packed;
  group.agree(function, [&] {
    call.emplace(function, group.context, kNames, views);
    check_matrix(function, call->arguments[0], true);
    check_setting(*call, group, request);
    call->scope.stay_out_of_graphs();
    const bool adds = request.call == Signature::all_reduce;
    packed.emplace(group.context, x, adds ? hl::detail::compute_dtype(x.dtype) : x.dtype);
    return request;
  });
  // NOLINTBEGIN(bugprone-unchecked-optional-access): agree() has made both, or thrown.
  if (packed->count() > 0) exchange(function, group, request, *packed);
  call->finish([&] { return [=] { run(function, group, request); }; });
  // NOLINTEND(bugprone-unchecked-optional-access)
}

}  // namespace

void hl::detail::refuse_foreign_matrix(const char* function, hl_group* group) {
  if (group->host != nullptr) group->host->withdraw(function);
  fail(function, "x is not in the group's context");
}

hl_status hl_group_create(hl_context* ctx, hl_group** out, MPI_Comm communicator) {
  return guarded(__func__, [&](const char* function) {
    if (out != nullptr) *out = nullptr;
    const auto host = std::make_shared<MpiTransport>(function, communicator);
    hl_group group{ctx, host, host};
    std::optional<hl::detail::ContextScope> scope;
    std::function<std::unique_ptr<hl::distributed::Transport>()> connect_gpus;
    group.agree(function, [&] {
      HL_REQUIRE(out);
      scope.emplace(function, HL_REQUIRE(ctx));
      if (ctx->place() == hl::Place::opencl) {
        fail(function, "ctx is on " + ctx->device.name() + ", and a group needs the CPU or CUDA",
             HL_ERROR_UNSUPPORTED);
      }
      if (ctx->gpu >= 0) connect_gpus = prepare_nccl(function, *host);
      return Signature{Signature::create, ctx->gpu >= 0, {}};
    });
    if (connect_gpus) group.transport = connect_gpus();
    *out = new hl_group(group);
  });
}

hl_status hl_group_from_nccl(hl_context* ctx, hl_group** out, void* communicator) {
  return guarded(__func__, [&](const char* function) {
    HL_REQUIRE(out) = nullptr;
    if (communicator == nullptr) hl::api::fail_null(function, "communicator");
    if (HL_REQUIRE(ctx).gpu < 0)
      fail(function, "ctx is on " + ctx->device.name() + ", and NCCL needs a CUDA device");
    const hl::detail::ContextScope scope(function, *ctx);
    *out =
        new hl_group{ctx, nullptr, hl::distributed::borrow_nccl(function, communicator, ctx->gpu)};
  });
}

void hl_group_destroy(hl_group* group) { delete group; }

hl_status hl_group_rank(const hl_group* group, int* rank) {
  return guarded(__func__, [&](const char* function) {
    HL_REQUIRE(rank) = HL_REQUIRE(group).transport->rank();
  });
}

hl_status hl_group_size(const hl_group* group, int* size) {
  return guarded(__func__, [&](const char* function) {
    HL_REQUIRE(size) = HL_REQUIRE(group).transport->size();
  });
}

hl_status hl_all_reduce(hl_group* group, hl_view x, hl_reduction reduction) {
  return guarded(__func__, [&](const char* function) {
    run(function, HL_REQUIRE(group),
        {Signature::all_reduce, hl::detail::bit_cast<int>(reduction), x});
  });
}

hl_status hl_broadcast(hl_group* group, hl_view x, int root) {
  return guarded(__func__, [&](const char* function) {
    run(function, HL_REQUIRE(group), {Signature::broadcast, root, x});
  });
}
