// The parts of the classes that need no element type, and so are compiled into libhl.
#pragma once

#include "hl/api/classes/device.h"
#include "hl/core/argument.h"

namespace hl::detail {

/// rows x cols elements, which go back to the device's pool with the last owner. Null if empty.
HL_API std::shared_ptr<void> allocate(const char* function, const Device& device, int64_t rows,
                                      int64_t cols, size_t element_size, bool zeroed);

HL_API void zero(const char* function, const Device& device, void* block, size_t bytes);

/// Tells the thread's recording, if it has one, that a matrix gets or gives up `block`.
HL_API void note_rebinding(const Device& device, const void* block) noexcept;

/// Copies between any two devices; a null one means host memory. The copy is done on return if
/// either side is on the host, and otherwise in order with the work of both.
HL_API void transfer(const char* function, const Argument& to, const Device* to_device,
                     const Argument& from, const Device* from_device);

/// Refuses a matrix whose elements a pointer cannot step through.
HL_API void check_iterable(const Argument& matrix, Place place);

[[noreturn]] HL_API void fail_range(const char* function, const char* what, int64_t first,
                                    int64_t count, int64_t size);

/// Refuses `count` rows or columns from `first` that are not all among `size`.
inline void check_range(const char* function, const char* what, int64_t first, int64_t count,
                        int64_t size) {
  if (first < 0 || count < 0 || first > size - count)
    fail_range(function, what, first, count, size);
}

inline constexpr ArgumentNames kMatrixName = {"the matrix", "rows", "cols", "ld"};
inline constexpr ArgumentNames kSourceName = {"the source", "rows", "cols", "ld"};
inline constexpr ArgumentNames kHostName = {"the host's data", "rows", "cols", "ld"};

}  // namespace hl::detail
