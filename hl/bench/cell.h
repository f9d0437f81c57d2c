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

class Cell {
 public:
  /// A matrix output has the inputs' leading dimension if `pad_output`, else none.
  Cell(harness::Device& device, const Op& op, Dtype dtype, Shape shape, bool pad_output);

  /// Each input element read once and each output element written once.
  int64_t bytes() const { return bytes_; }
  int sets() const { return sets_; }

  harness::TimedCall call(Run run) const;

  /// Up to `count` results from the first set: result i * results / count, for each i.
  std::vector<double> sample(int count) const;

 private:
  struct Array {
    std::shared_ptr<char> memory;
    int64_t set_bytes = 0;

    char* of(int set) const { return memory.get() + set * set_bytes; }
  };

  int64_t elements(Extent extent, int64_t ld) const;
  Array make_array(Extent extent, Dtype dtype, int64_t ld, uint32_t seed) const;

  harness::Device& device_;
  Op op_;
  Dtype out_dtype_;
  Shape shape_;
  int out_ld_;
  int64_t bytes_;
  int sets_;
  Array out_;
  Array x_;
  Array y_;
};

}  // namespace hl::bench
