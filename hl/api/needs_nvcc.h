#pragma once

#include "hl/core/view.h"

namespace hl::detail {

/// Takes the GPU engine's place under a plain C++ compiler, where using it is a compile error.
struct NeedsNvcc {
  static constexpr Place kPlace = Place::gpu;

  template <class Op, class... T, class Layout>
  static void apply(Op& /*op*/, const Layout& /*layout*/) {
    static_assert(kNever<Op>, "hl: a file that calls an hl_gpu_ template must be compiled by nvcc");
  }

  template <class R, class Layout>
  static void reduce_rows(R& reduction, const Layout& layout) {
    apply(reduction, layout);
  }

  template <class R, class Layout>
  static void reduce_columns(R& reduction, const Layout& layout) {
    apply(reduction, layout);
  }
};

}  // namespace hl::detail
