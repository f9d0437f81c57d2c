// What the ops that take indices share: the checks of their lists, and the report of a bad index.
#pragma once

#include "hl/api/c/on_device.h"
#include "hl/runtime/gpu_workspace.h"

namespace hl::api {

/// The view at `position` as a column. It must be one row or one column of `size`.
hl_view column_at(const OpCall& call, int position, int64_t size);

/// The same for indices.
detail::IntList list_at(const OpCall& call, int position, int64_t size);

struct Pairs {
  detail::IntList first;
  detail::IntList second;
};
Pairs pairs_at(const OpCall& call, int position, int64_t size);

/// Makes the lists that report bad values as `problem`. A GPU's are thrown when it is synchronised.
class BadValues {
 public:
  BadValues(const OpCall& call, const char* problem);
  BadValues(const BadValues&) = delete;
  BadValues& operator=(const BadValues&) = delete;
  ~BadValues() = default;

  detail::Indices indices(const detail::IntList& list, int least, int64_t limit) const;
  detail::Ranges ranges(const Pairs& pairs, int64_t limit) const;
  /// For a list of one or more bounds, each of which ends a range and begins the next.
  detail::Ranges ranges(const detail::IntList& bounds, int64_t limit) const;

  /// Throws what the CPU has found.
  void finish() const;

 private:
  const char* function_;
  const char* problem_;
  uint64_t first_found_ = UINT64_MAX;
  gpu::Workspace workspace_;
  detail::FaultSink sink_{&first_found_, 0};
};

/// The type of the input at `position`, which the output must have, or be float32 beside.
hl_dtype check_sum_types(const OpCall& call, int position);

}  // namespace hl::api
