// Include <hl_distributed.h>, which declares the C functions first.
#pragma once

#include "hl/api/classes/operand.h"

namespace hl {
namespace detail {

/// Takes the place of a call, so that the other ranks fail too.
[[noreturn]] HL_API void refuse_foreign_matrix(const char* function, hl_group* group);

}  // namespace detail

/// A shared handle on a group of processes. hl_distributed.h describes each call.
class Group {
 public:
  Group(const Device& device, MPI_Comm communicator)
      : Group(device, hl_group_create, communicator) {}
  // There is no move, so a handle is never empty.
  Group(const Group&) = default;
  Group& operator=(const Group&) = default;
  ~Group() = default;

  static Group from_nccl(const Device& device, void* communicator) {
    return {device, hl_group_from_nccl, communicator};
  }

  int rank() const { return get(hl_group_rank); }
  int size() const { return get(hl_group_size); }

  /// x must be in the group's context.
  void all_reduce(Out x, hl_reduction reduction = HL_REDUCE_SUM) const {
    detail::check(hl_all_reduce(group_.get(), own("hl_all_reduce", x), reduction));
  }
  void broadcast(Out x, int root = 0) const {
    detail::check(hl_broadcast(group_.get(), own("hl_broadcast", x), root));
  }

 private:
  template <class Create, class Communicator>
  Group(const Device& device, Create create, Communicator communicator) : device_(device) {
    hl_group* made = nullptr;
    detail::check(create(device.context(), &made, communicator));
    group_.reset(made, hl_group_destroy);
  }

  int get(hl_status (*getter)(const hl_group*, int*)) const {
    int value = 0;
    detail::check(getter(group_.get(), &value));
    return value;
  }

  hl_view own(const char* function, const Out& x) const {
    if (x.context != device_.context()) detail::refuse_foreign_matrix(function, group_.get());
    return x.view;
  }

  Device device_;
  std::shared_ptr<hl_group> group_;
};

}  // namespace hl
