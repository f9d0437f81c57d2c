#pragma once

#include <dlfcn.h>

#include <initializer_list>

#include "hl/core/error.h"

namespace hl::detail {

/// A library that is loaded on first use, and stays loaded.
class SharedLibrary {
 public:
  /// Takes the first of `files` that loads. `remedy` ends the message if none does.
  SharedLibrary(const char* function, std::initializer_list<const char*> files, const char* remedy)
      : function_(function) {
    std::string problem;
    for (const char* file : files) {
      handle_ = dlopen(file, RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (problem.empty()) problem = dlerror();
    }
    fail(function, text("cannot load ", problem, "; ", remedy), HL_ERROR_UNSUPPORTED);
  }

  template <class Function>
  void find_optional(Function*& entry, const char* name) const {
    entry = reinterpret_cast<Function*>(dlsym(handle_, name));
  }

  template <class Function>
  void find(Function*& entry, const char* name) const {
    find_optional(entry, name);
    if (entry == nullptr) fail(function_, dlerror(), HL_ERROR_UNSUPPORTED);
  }

 private:
  const char* function_;
  void* handle_ = nullptr;
};

}  // namespace hl::detail
