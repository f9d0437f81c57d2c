#include "hl/api/c/status.h"

#include <pthread.h>

#include <array>

namespace hl::api {

// Unlike a thread_local's, a key's destructor runs last, and not at all for the main thread.
std::string& text_of_thread(ThreadText which) {
  using Texts = std::array<std::string, 2>;
  static const pthread_key_t key = [] {
    pthread_key_t made = 0;
    pthread_key_create(&made, [](void* texts) { delete static_cast<Texts*>(texts); });
    return made;
  }();
  if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, new Texts);
  return (*static_cast<Texts*>(pthread_getspecific(key)))[static_cast<int>(which)];
}

// NOLINTNEXTLINE(bugprone-exception-escape): with no memory even for a message, nothing can go on.
hl_status note_failure(const char* function) noexcept {
  std::string& message = text_of_thread(ThreadText::last_error);
  try {
    throw;
  } catch (const Error& error) {
    message = error.what();
    return error.status();
  } catch (const std::bad_alloc&) {
    message = detail::text(function, ": out of host memory");
    return HL_ERROR_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    message = detail::text(function, ": ", error.what());
  } catch (...) {
    message = detail::text(function, ": the caller's code threw an exception");
  }
  return HL_ERROR_DEVICE;
}

void fail_null(const char* function, const char* name) {
  detail::fail(function, detail::text(name, " is null"));
}

}  // namespace hl::api

const char* hl_version() { return HL_VERSION; }

const char* hl_last_error() {
  return hl::api::text_of_thread(hl::api::ThreadText::last_error).c_str();
}
