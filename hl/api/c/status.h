// The border between C and C++: exceptions become statuses here.
#pragma once

#include "hl.h"
#include "hl/core/error.h"

namespace hl::api {

/// In a handler: keeps the exception's message for hl_last_error(), and returns its status.
HL_API hl_status note_failure(const char* function) noexcept;

/// Runs body(function).
template <class Body>
hl_status guarded(const char* function, Body body) noexcept {
  try {
    body(function);
    return HL_OK;
  } catch (...) {
    return note_failure(function);
  }
}

[[noreturn]] HL_API void fail_null(const char* function, const char* name);

template <class T>
T& require(const char* function, T* pointer, const char* name) {
  if (pointer == nullptr) fail_null(function, name);
  return *pointer;
}

/// A string for each thread that outlives the thread's other objects, whose destructors may call
/// hl.
enum class ThreadText { last_error, profile_table };
std::string& text_of_thread(ThreadText which);

}  // namespace hl::api

/// What a pointer parameter points to, in a body that guarded() runs.
#define HL_REQUIRE(parameter) hl::api::require(function, parameter, #parameter)
