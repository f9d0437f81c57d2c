// The classes that own memory. They are values: a copy has elements of its own, on the same device.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "hl/api/classes/matrix_view.h"

namespace hl {

/// What a matrix holds after it is made or resized.
enum class Contents {
  zeros,
  uninitialized,
  kept,  // The elements that both shapes have stay where they were; the others are zero.
};

namespace detail {

/// A packed matrix that owns its memory. When it is assigned to, or resized to another shape,
/// earlier views keep the old elements.
template <class T>
class Owner : public MatrixView<T> {
 public:
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T> && alignof(T) <= 16,
                "hl: elements must be plain data, not const, and aligned to at most 16 bytes");
  static_assert(!std::is_same_v<T, bool>, "hl: use uint8_t for flags, as std::vector packs bool");

  Owner(const Owner& other) : Owner(other, other.device()) {}
  /// Leaves `other` with no columns.
  // NOLINTNEXTLINE(bugprone-exception-escape): an empty view passes every check.
  Owner(Owner&& other) noexcept
      : MatrixView<T>(nullptr, other.rows() == 1 ? 1 : 0, 0, 0, other.device()) {
    this->swap(other);
  }
  Owner& operator=(Owner other) & noexcept {
    take_from(other);
    return *this;
  }
  ~Owner() = default;

 protected:
  Owner(int64_t rows, int64_t cols, const Device& device, Contents contents)
      : Owner(allocate("hl::Matrix", device, rows, cols, sizeof(T),
                       contents != Contents::uninitialized),
              rows, cols, device) {}

  Owner(const MatrixView<const T>& source, const Device& device)
      : Owner(source.rows(), source.cols(), device, Contents::uninitialized) {
    this->copy_from(source);
  }

  void reallocate(int64_t rows, int64_t cols, Contents contents) {
    if (rows == this->rows() && cols == this->cols()) {
      if (contents == Contents::zeros)
        zero("hl::Matrix", this->device(), this->data(), this->size() * sizeof(T));
      return;
    }
    Owner next(rows, cols, this->device(), contents);
    if (contents == Contents::kept) {
      rows = std::min(rows, this->rows());
      cols = std::min(cols, this->cols());
      next.block(0, 0, rows, cols).copy_from(this->block(0, 0, rows, cols));
    }
    take_from(next);
  }

 private:
  void take_from(Owner& other) noexcept {
    for (const Owner* side : {this, &other}) note_rebinding(side->device(), side->data());
    this->swap(other);
  }

  Owner(const std::shared_ptr<void>& memory, int64_t rows, int64_t cols, const Device& device)
      : MatrixView<T>(static_cast<T*>(memory.get()), rows, cols, cols, device, memory) {}
};

}  // namespace detail

/// A packed matrix of float, double, int, hl::half or hl::bfloat16.
template <class T>
class Matrix : public detail::Owner<T> {
 public:
  explicit Matrix(const Device& device) : Matrix(0, 0, device) {}
  Matrix() : Matrix(Device()) {}

  Matrix(int64_t rows, int64_t cols, const Device& device = {}, Contents contents = Contents::zeros)
      : detail::Owner<T>(rows, cols, device, contents) {}

  /// The values are row after row.
  Matrix(int64_t rows, int64_t cols, const std::vector<T>& values, const Device& device = {})
      : Matrix(rows, cols, device, Contents::uninitialized) {
    this->copy_from_host(values);
  }

  Matrix(int64_t rows, int64_t cols, std::initializer_list<T> values, const Device& device = {})
      : Matrix(rows, cols, std::vector<T>(values), device) {}

  Matrix(std::initializer_list<std::initializer_list<T>> rows, const Device& device = {})
      : Matrix(rows.size(), rows.size() > 0 ? rows.begin()->size() : 0, joined(rows), device) {}

  /// A copy of the elements, on their own device or on another.
  explicit Matrix(const MatrixView<const T>& source) : Matrix(source, source.device()) {}
  Matrix(const MatrixView<const T>& source, const Device& device)
      : detail::Owner<T>(source, device) {}

  void resize(int64_t rows, int64_t cols, Contents contents = Contents::kept) {
    this->reallocate(rows, cols, contents);
  }

 private:
  static std::vector<T> joined(std::initializer_list<std::initializer_list<T>> rows) {
    std::vector<T> values;
    for (const std::initializer_list<T>& row : rows) {
      if (row.size() != rows.begin()->size()) {
        detail::fail("hl::Matrix", detail::text("row ", &row - rows.begin(), " has ", row.size(),
                                                " values, but row 0 has ", rows.begin()->size()));
      }
      values.insert(values.end(), row);
    }
    return values;
  }
};

/// A sequence of any plain data, such as indices or structs. As a view, it is one row.
template <class T>
class Array : public detail::Owner<T> {
 public:
  explicit Array(const Device& device) : Array(0, device) {}
  Array() : Array(Device()) {}

  explicit Array(int64_t size, const Device& device = {}, Contents contents = Contents::zeros)
      : detail::Owner<T>(1, size, device, contents) {}

  explicit Array(const std::vector<T>& values, const Device& device = {})
      : Array(values.size(), device, Contents::uninitialized) {
    this->copy_from_host(values);
  }

  Array(std::initializer_list<T> values, const Device& device = {})
      : Array(std::vector<T>(values), device) {}

  /// A copy of one row or one column, on its own device or on another.
  explicit Array(const MatrixView<const T>& source) : Array(source, source.device()) {}
  Array(const MatrixView<const T>& source, const Device& device)
      : Array(length_of(source), device, Contents::uninitialized) {
    this->reshaped(source.rows(), source.cols()).copy_from(source);
  }

  void resize(int64_t size, Contents contents = Contents::kept) {
    this->reallocate(1, size, contents);
  }

  T at(int64_t index) const { return MatrixView<T>::at(0, index); }

  /// One row of `count` elements.
  MatrixView<T> segment(int64_t first, int64_t count) { return this->col_range(first, count); }
  auto segment(int64_t first, int64_t count) const { return this->col_range(first, count); }

  /// rows * cols elements as a packed matrix, such as one layer's part of all the weights.
  MatrixView<T> matrix_at(int64_t first, int64_t rows, int64_t cols) {
    return this->reshaped(rows, cols, first);
  }
  MatrixView<const T> matrix_at(int64_t first, int64_t rows, int64_t cols) const {
    return this->reshaped(rows, cols, first);
  }

  MatrixView<T> as_column() { return this->reshaped(this->size(), 1); }
  MatrixView<const T> as_column() const { return this->reshaped(this->size(), 1); }

 private:
  static int64_t length_of(const MatrixView<const T>& source) {
    if (source.rows() > 1 && source.cols() > 1) {
      detail::fail("hl::Array", detail::text("the source is ", source.rows(), " x ", source.cols(),
                                             ", not one row or one column"));
    }
    return source.size();
  }
};

/// An Array of numbers that the ops take.
template <class T>
class Vector : public Array<T> {
  static_assert(is_element_v<T>, "hl: use hl::Array for elements that are not hl's number types");

 public:
  Vector() = default;
  using Array<T>::Array;
};

template <class T>
std::ostream& operator<<(std::ostream& out, const Array<T>& array) {
  detail::print_row(out, array.to_host().data(), array.size(), out.width(0));
  return out;
}

}  // namespace hl
