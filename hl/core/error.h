#pragma once

#include <sstream>
#include <stdexcept>

#include "hl/core/c_types.h"
#include "hl/core/config.h"

namespace hl {

/// Every failure that hl reports. The message names the function, the argument and its value.
class HL_API Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, hl_status status = HL_ERROR_ARGUMENT)
      : std::runtime_error(message), status_(status) {}

  /// What the C interface returns for this failure.
  hl_status status() const { return status_; }

 private:
  hl_status status_;
};

namespace detail {

/// Throws hl::Error with "function: problem".
[[noreturn]] HL_API void fail(const char* function, const std::string& problem,
                              hl_status status = HL_ERROR_ARGUMENT);

/// Joins the pieces of a message, whatever the program's locale.
template <class... Piece>
std::string text(const Piece&... pieces) {
  std::ostringstream joined;
  joined.imbue(std::locale::classic());
  (joined << ... << pieces);
  return joined.str();
}

/// Ends the message for a bad value in an operand.
inline std::string found_at(int value, int64_t place, const char* preposition = "in row") {
  return text(": ", value, ' ', preposition, ' ', place);
}

}  // namespace detail
}  // namespace hl
