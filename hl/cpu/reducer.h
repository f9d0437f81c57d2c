// The drivers' handle on a reduction whose types they do not know.
#pragma once

#include "hl/cpu/kernel_args.h"

namespace hl::cpu {

class Reducer {
 public:
  /// `count` is the length of the reduced axis.
  Reducer(const detail::ReduceLayout& layout, const ReduceKernels& kernels, int64_t count)
      : layout_(layout), kernels_(kernels), count_(count) {}

  int64_t input_bytes() const {
    return layout_.rows * layout_.cols * layout_.element_size * layout_.count;
  }

  /// The room for this many states, in whole blocks.
  int64_t bytes_for(int64_t states) const {
    return ((states + kLanes - 1) & -kLanes) * kernels_.state_bytes;
  }

  /// The whole matrix.
  ReduceTile matrix() const {
    return {{layout_.inputs[0], layout_.inputs[1]},
            layout_.rows,
            layout_.cols,
            0,
            nullptr,
            1,
            nullptr,
            0};
  }

  /// Reduces rows x cols elements of `matrix`, from (row, col), into `states`.
  void reduce(ReduceTile matrix, int64_t row, int64_t col, int64_t rows, int64_t cols,
              int64_t first_index, char* states) const {
    for (int i = 0; i < layout_.count; ++i) {
      matrix.inputs[i].data += (row * matrix.inputs[i].ld + col) * layout_.element_size;
    }
    if (matrix.row_in_fold != nullptr) matrix.row_in_fold += col;
    matrix.rows = rows;
    matrix.cols = cols;
    matrix.first_index = first_index;
    matrix.states = states;
    kernels_.reduce(kernels_.reduction, matrix);
  }

  void merge(char* into, const char* from, int64_t states) const {
    MergeTile tile{into, from, detail::ceil_div(states, kLanes)};
    kernels_.merge(kernels_.reduction, tile);
  }

  /// Finishes `results` states into the destination, from result `first` on.
  void save(const char* states, int64_t first, int64_t results) const {
    SaveTile tile{states, results, layout_.dst + first * layout_.dst_step * layout_.dst_size,
                  layout_.dst_step, count_};
    kernels_.save(kernels_.reduction, tile);
  }

  /// Merges `parts` arrays of `states` states, bytes_for(states) apart, into the first, as a
  /// balanced tree.
  void merge_parts(char* partials, int64_t parts, int64_t states) const;

  void copy_state(char* to, int64_t to_index, const char* from, int64_t from_index) const;

  /// Copies into an array of `count` states. The last also fills the spare lanes of its block.
  void place_state(char* to, int64_t to_index, int64_t count, const char* from,
                   int64_t from_index) const;

 private:
  const detail::ReduceLayout& layout_;
  const ReduceKernels& kernels_;
  int64_t count_;
};

}  // namespace hl::cpu
