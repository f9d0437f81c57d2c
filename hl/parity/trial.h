// One call of a subject: its shape, and its operands' memory.
#pragma once

#include "hl/parity/domain.h"

namespace hl::parity {

/// The host's copy of an operand's allocation, which has poison on both sides.
class Image {
 public:
  Image(hl_dtype dtype, const Layout& layout);

  const Layout& layout() const { return layout_; }
  const Format& format() const { return format_; }

  Real at(int i, int j) const { return format_.load(element(allocated_.index(i, j))); }
  void set(int i, int j, Real x) { format_.store(x, element(allocated_.index(i, j))); }

  /// A copy of the elements, broadcast if `layout` has more.
  Image in_layout(const Layout& layout) const;

  /// The whole allocation as one row, and the matrix within a copy of that.
  hl_view allocation();
  hl_view matrix_in(void* allocation) const;

  /// Counts from the first element.
  std::optional<int64_t> find_written_padding() const;
  Real at_offset(int64_t offset) const { return format_.load(element(allocated_.before + offset)); }

  bool operator==(const Image& other) const { return bytes_ == other.bytes_; }

 private:
  unsigned char* element(size_t index) { return &bytes_[index * element_size_]; }
  const unsigned char* element(size_t index) const { return &bytes_[index * element_size_]; }

  hl_dtype dtype_;
  Format format_;
  size_t element_size_;
  Layout layout_;
  Layout allocated_;
  std::vector<unsigned char> bytes_;
};

struct Trial {
  int number;
  int rows;
  int cols;
  int threads;
  std::vector<Image> images;  // One for each operand.
  /// If not negative, this input is passed as the very memory of this output.
  int in_place_input = -1;
  int in_place_output = -1;

  /// The operands' memory after the call.
  std::vector<Image> run(const Subject& subject, const Device& device) const;

  /// What Subject::exact takes for result (i, j).
  void gather(const Subject& subject, int i, int j, Values& values) const;
};

/// Trial `number` of a sweep over shapes, strides, alignments, broadcasts and in-place use.
Trial draw_layout_trial(const Subject& subject, const Options& options, int number);

/// About `count` packed elements that cover the domain.
Trial draw_dense_trial(const Subject& subject, const Options& options, int count);

/// A call that must give the same bits. An element-wise op's operands are packed, whole and apart.
/// An aggregate keeps its strides, and has other alignments and threads.
Trial rearranged(const Subject& subject, const Trial& trial);

}  // namespace hl::parity
