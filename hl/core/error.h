#pragma once

#include <stdexcept>

#include "hl/core/config.h"

namespace hl {

/// Every failure that hl reports. The message names the function, the argument and its value.
class HL_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace hl
