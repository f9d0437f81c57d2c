// One op on one type and shape: its operands, and its timing.
#pragma once

#include "hl/bench/ops.h"
#include "hl/harness/device.h"

namespace hl::bench {

struct Shape {
  int rows;
  int cols;
  int ld;
};

/// "ROWSxCOLS" or "ROWSxCOLS/LD". Throws if it is neither.
Shape parse_shape(const std::string& text);

struct CellOptions {
  bool pad_outputs;  // A matrix output has the inputs' leading dimension, and not none.
  bool widen;        // Views that may be float32 beside 16-bit matrices are.
  int k;             // For top-k, where the rows are that long.
};

class Cell {
 public:
  Cell(harness::Device& device, const Op& op, hl_dtype dtype, Shape shape, CellOptions options);

  /// Each input element read once and each output element written once.
  int64_t bytes() const { return bytes_; }
  int sets() const { return sets_; }

  harness::TimedCall call(Run run) const;
  /// `activation` is for an op that takes one.
  harness::TimedCall call_via_c(hl_activation_kind activation) const;
  harness::TimedCall call_via_class(hl_activation_kind activation) const;

  /// Up to `count` results from the first set: result i * results / count, for each i.
  std::vector<double> sample(int count) const;

 private:
  /// One operand's matrix in every set.
  struct Array {
    hl_view first;
    int64_t set_bytes = 0;
    std::shared_ptr<char> memory;

    hl_view of(int set) const {
      hl_view view = first;
      view.data = memory.get() + set * set_bytes;
      return view;
    }
  };

  void fill(Array& array, harness::Holds holds, uint32_t seed) const;

  harness::Device& device_;
  Op op_;
  Shape shape_;
  std::vector<Array> arrays_;
  int64_t bytes_ = 0;
  int sets_;
};

}  // namespace hl::bench
