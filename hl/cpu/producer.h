// Writes dx a tile at a time, just before the column engine sums that tile from the cache.
#pragma once

#include "hl/cpu/kernel_args.h"
#include "hl/cpu/stage.h"
#include "hl/cpu/tuning.h"

namespace hl::cpu {

class Producer {
 public:
  static constexpr int kMatrices = 3;

  /// `layout` is the map of a BiasLayout.
  Producer(const detail::ApplyLayout& layout, KernelFunction<ApplyTile> kernel, const void* op)
      : layout_(layout), kernel_(kernel), op_(op) {}

  bool packed() const;

  /// On the calling thread.
  void write(const Region& region) const;

 protected:
  detail::ApplyLayout layout_;

 private:
  KernelFunction<ApplyTile> kernel_;
  const void* op_;
};

/// Reads `fold` packed rows as one, with the bias repeated to match.
class FoldedProducer : public Producer {
 public:
  FoldedProducer(const Producer& producer, int64_t fold);
  FoldedProducer(const FoldedProducer&) = delete;
  FoldedProducer& operator=(const FoldedProducer&) = delete;

 private:
  Lanes<double> bias_[tuning::kFoldCols];
};

}  // namespace hl::cpu
