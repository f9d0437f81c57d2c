// Lists of indices on a device. Each is checked as it is read, so none leads to a stray access.
#pragma once

#include "hl/core/c_types.h"
#include "hl/core/fault.h"

namespace hl::detail {

template <class T>
HL_HOST_DEVICE HL_INLINE T& element_of(const hl_view& view, int64_t row, int64_t col) {
  return static_cast<T*>(view.data)[row * view.ld + col];
}

/// One row or one column of a matrix. Its size fits an int.
struct IntList {
  const int* data;
  int64_t step;
  int size;

  HL_HOST_DEVICE HL_INLINE int operator[](int64_t place) const { return data[place * step]; }
};

/// Numbers from `least`, which is 0 or -1, to below `limit`.
struct Indices {
  IntList list;
  int least;
  uint32_t limit;  // At most 2^31.
  FaultSink faults;

  /// A bad one is reported, and gives -1.
  HL_HOST_DEVICE HL_INLINE int operator[](int64_t place) const {
    const int index = list[place];
    if (__builtin_expect(picks(index), true)) return index;
    check(index, place);
    return -1;
  }

  /// These two are for a kernel that has several loads in flight, which a branch would hold up.
  HL_HOST_DEVICE HL_INLINE bool picks(int index) const {
    return static_cast<uint32_t>(index) < limit;
  }
  HL_HOST_DEVICE HL_INLINE void check(int index, int64_t place) const {
    if (!picks(index) && (index >= 0 || index < least)) faults.report(index, place);
  }
};

struct Range {
  int begin;
  int end;
};

/// Half-open ranges within 0 to `limit`.
struct Ranges {
  IntList begins;
  IntList ends;
  int64_t limit;
  int end_place;  // 1 if each end is the next begin in one list, else 0.
  FaultSink faults;

  /// A bad one is reported, and gives an empty one.
  HL_HOST_DEVICE HL_INLINE Range operator[](int64_t place) const {
    const Range range{begins[place], ends[place]};
    if (range.begin < 0 || range.begin > limit) {
      faults.report(range.begin, place);
    } else if (range.end < range.begin || range.end > limit) {
      faults.report(range.end, place + end_place);
    } else {
      return range;
    }
    return {0, 0};
  }

  HL_HOST_DEVICE HL_INLINE bool holds(int place, int64_t index) const {
    return place < ends.size && begins[place] <= index && index < ends[place];
  }

  /// For ranges in order: the place of the one that holds `index`, or -1.
  HL_HOST_DEVICE HL_INLINE int place_of(int64_t index) const {
    int low = 0;
    for (int high = ends.size; low < high;) {
      const int middle = low + (high - low) / 2;
      ends[middle] <= index ? low = middle + 1 : high = middle;
    }
    return holds(low, index) ? low : -1;
  }
};

}  // namespace hl::detail
