#include "hl/cpu/producer.h"

#include <algorithm>

namespace hl::cpu {

bool Producer::packed() const {
  return std::all_of(layout_.begin(), layout_.begin() + kMatrices,
                     [&](const detail::ApplyOperand& operand) { return layout_.packed(operand); });
}

FoldedProducer::FoldedProducer(const Producer& producer, int64_t fold) : Producer(producer) {
  detail::ApplyOperand& bias = layout_.operands[detail::BiasLayout::kBias];
  const int64_t bytes = layout_.cols * bias.element_size;
  char* repeated = reinterpret_cast<char*>(bias_);
  for (int64_t i = 0; i < fold; ++i) std::copy_n(bias.data, bytes, repeated + i * bytes);
  bias.data = repeated;
  bias.col_step = 1;
  layout_.rows /= fold;
  layout_.cols *= fold;
  for (int i = 0; i < kMatrices; ++i) layout_.operands[i].row_step = layout_.cols;
}

}  // namespace hl::cpu
