// A host array of views, as an argument.
#pragma once

#include <vector>

#include "hl/api/c/op_call.h"

namespace hl::api {

class ViewList {
 public:
  /// Checks each view, and counts it in the call's profile and recording. If they are `written`,
  /// none may overlap another, or any of the call's views; else none may overlap its outputs.
  ViewList(OpCall& call, const char* name, const hl_view* views, int count, bool written);

  const std::vector<hl_view>& views() const { return views_; }

  /// Calls check(argument) for view `index`, which may only throw. Names are slow to make, so the
  /// argument gets its own on a second try, once the check has failed.
  template <class Check>
  void check(int index, Check check) const {
    try {
      check(argument(index));
    } catch (const Error&) {
      check(Named(*this, index).argument);
      throw;
    }
  }

  /// Its names are not its own.
  detail::Argument argument(int index) const {
    return detail::argument_of(function_, views_[index], kNames);
  }

 private:
  static constexpr detail::ArgumentNames kNames = HL_NAMES_OF(one of the list);

  struct Named {
    Named(const ViewList& list, int index);
    Named(const Named&) = delete;
    Named& operator=(const Named&) = delete;
    ~Named() = default;

    std::string data, rows, cols, ld;
    detail::ArgumentNames names;
    detail::Argument argument;
  };

  void check_all_apart() const;

  const char* function_;
  const char* name_;
  std::vector<hl_view> views_;
};

}  // namespace hl::api
