#pragma once

#include <new>
#include <ostream>
#include <vector>

#include "hl/api/classes/storage.h"
#include "hl/core/matrix_dim.h"

namespace hl {
namespace detail {

template <class T>
class Owner;

}  // namespace detail

/// A matrix on a device, or a block of one. Copies of a view share its elements, and keep a
/// Matrix's memory alive. T may be const. Matrix, Vector and Array are views that own their memory.
template <class T>
class MatrixView {
 public:
  using Element = std::remove_const_t<T>;

  /// Memory that the caller has on `device`. `owner`, if any, is kept as long as any view of it.
  MatrixView(T* data, int64_t rows, int64_t cols, int64_t ld, const Device& device,
             std::shared_ptr<void> owner = nullptr)
      : view_{data, rows, cols, ld, device.place()}, device_(device), owner_(std::move(owner)) {
    check_matrix("hl::MatrixView", argument(detail::kMatrixName), true);
  }

  MatrixView(T* data, MatrixDim dim, const Device& device)
      : MatrixView(data, dim.rows, dim.cols, dim.stride, device) {}

  /// The same matrix, read-only.
  template <class U, class = std::enable_if_t<std::is_same_v<const U, T> && !std::is_const_v<U>>>
  MatrixView(const MatrixView<U>& other)
      : view_(other.view_), device_(other.device_), owner_(other.owner_) {}

  /// A const Matrix gives only a read-only view.
  template <class U, class = std::enable_if_t<std::is_same_v<U, T>>>
  MatrixView(const detail::Owner<U>&) = delete;
  template <class U, class = std::enable_if_t<std::is_same_v<U, T>>>
  MatrixView(detail::Owner<U>& matrix) : MatrixView(static_cast<const MatrixView&>(matrix)) {}
  template <class U, class = std::enable_if_t<std::is_same_v<U, T>>>
  MatrixView(detail::Owner<U>&& matrix) : MatrixView(matrix) {}

  MatrixView(const MatrixView&) = default;
  /// Makes this view look at other elements. copy_from() is what copies them.
  MatrixView& operator=(const MatrixView&) & = default;
  ~MatrixView() = default;

  int64_t rows() const { return view_.rows; }
  int64_t cols() const { return view_.cols; }
  int64_t ld() const { return view_.ld; }
  int64_t size() const { return rows() * cols(); }
  bool empty() const { return size() == 0; }
  MatrixDim dim() const { return dim_of(view_); }
  const Device& device() const { return device_; }

  /// A pointer on the device.
  T* data() { return view_.data; }
  const T* data() const { return view_.data; }
  View<T> view() { return view_; }
  View<const T> view() const { return view_; }

  /// The elements row after row, as pointers on the device: for the standard algorithms on the CPU,
  /// and Thrust's on a GPU. A view with gaps between its rows is refused.
  T* begin() { return first_element(); }
  T* end() { return first_element() + size(); }
  const T* begin() const { return first_element(); }
  const T* end() const { return first_element() + size(); }

  MatrixView block(int64_t row, int64_t col, int64_t row_count, int64_t col_count) {
    return narrowed(row, col, row_count, col_count);
  }
  MatrixView<const T> block(int64_t row, int64_t col, int64_t row_count, int64_t col_count) const {
    return narrowed(row, col, row_count, col_count);
  }
  MatrixView row_range(int64_t first, int64_t count) { return block(first, 0, count, cols()); }
  auto row_range(int64_t first, int64_t count) const { return block(first, 0, count, cols()); }
  MatrixView col_range(int64_t first, int64_t count) { return block(0, first, rows(), count); }
  auto col_range(int64_t first, int64_t count) const { return block(0, first, rows(), count); }
  MatrixView row(int64_t index) { return row_range(index, 1); }
  auto row(int64_t index) const { return row_range(index, 1); }
  MatrixView col(int64_t index) { return col_range(index, 1); }
  auto col(int64_t index) const { return col_range(index, 1); }

  /// From a matrix of the same shape, on any device.
  void copy_from(const MatrixView<const T>& source) {
    transfer("hl::MatrixView::copy_from", writable(), &device_,
             source.argument(detail::kSourceName), &source.device_);
  }

  /// The host's rows are `host_ld` elements apart. These four are done when they return.
  void copy_from_host(const Element* values, int64_t host_ld) {
    transfer("hl::MatrixView::copy_from_host", writable(), &device_, on_host(values, host_ld),
             nullptr);
  }
  void copy_to_host(Element* values, int64_t host_ld) const {
    transfer("hl::MatrixView::copy_to_host", on_host(values, host_ld), nullptr,
             argument(detail::kMatrixName), &device_);
  }

  /// The values are row after row.
  void copy_from_host(const std::vector<Element>& values) {
    if (values.size() != static_cast<size_t>(size())) {
      detail::fail(
          "hl::MatrixView::copy_from_host",
          detail::text("there are ", values.size(), " values for ", rows(), " x ", cols()));
    }
    copy_from_host(values.data(), cols());
  }
  std::vector<Element> to_host() const {
    std::vector<Element> values(size());
    copy_to_host(values.data(), cols());
    return values;
  }

  /// One element, brought to the host. On a GPU, that waits for the queued work.
  Element at(int64_t row, int64_t col) const {
    alignas(Element) char bytes[sizeof(Element)];
    block(row, col, 1, 1).copy_to_host(reinterpret_cast<Element*>(bytes), 1);
    return *std::launder(reinterpret_cast<Element*>(bytes));
  }

 protected:
  void swap(MatrixView& other) noexcept {
    std::swap(view_, other.view_);
    std::swap(device_, other.device_);
    owner_.swap(other.owner_);
  }

  /// A packed matrix's elements from `first` on, in another shape.
  MatrixView reshaped(int64_t row_count, int64_t col_count, int64_t first = 0) const {
    MatrixView other = *this;
    other.view_ = {view_.data, row_count, col_count, col_count, view_.place};
    check_matrix("hl::MatrixView", other.argument(detail::kMatrixName), false);
    int64_t count = 0;
    if (__builtin_mul_overflow(row_count, col_count, &count)) count = INT64_MAX;
    detail::check_range("hl::MatrixView", "element", first, count, size());
    if (count > 0) other.view_.data += first;
    return other;
  }

 private:
  template <class U>
  friend class MatrixView;

  T* first_element() const {
    detail::check_iterable(argument(detail::kMatrixName), view_.place);
    return view_.data;
  }

  MatrixView narrowed(int64_t row, int64_t col, int64_t row_count, int64_t col_count) const {
    detail::check_range("hl::MatrixView", "row", row, row_count, rows());
    detail::check_range("hl::MatrixView", "column", col, col_count, cols());
    MatrixView part = *this;
    if (row_count > 0 && col_count > 0) part.view_.data += row * ld() + col;
    part.view_.rows = row_count;
    part.view_.cols = col_count;
    return part;
  }

  detail::Argument argument(const detail::ArgumentNames& names) const {
    return detail::argument_of(view_, names);
  }

  detail::Argument writable() {
    static_assert(!std::is_const_v<T>, "hl: this view is read-only");
    return argument(detail::kMatrixName);
  }

  detail::Argument on_host(const Element* values, int64_t host_ld) const {
    return detail::argument_of(cpu_view(values, rows(), cols(), host_ld), detail::kHostName);
  }

  View<T> view_;
  Device device_;
  std::shared_ptr<void> owner_;
};

namespace detail {

/// "[1, 2, 3]", with each value `width` wide.
template <class T>
void print_row(std::ostream& out, const T* values, int64_t count, std::streamsize width) {
  out << '[';
  for (int64_t i = 0; i < count; ++i) {
    if (i > 0) out << ", ";
    out.width(width);
    if constexpr (is_16_bit_v<T> || std::is_integral_v<T>) {
      out << +static_cast<compute_t<T>>(values[i]);
    } else {
      out << values[i];
    }
  }
  out << ']';
}

}  // namespace detail

/// A row a line, in brackets. The stream's width and precision apply to each element.
template <class T>
std::ostream& operator<<(std::ostream& out, const MatrixView<T>& matrix) {
  const auto values = matrix.to_host();
  const std::streamsize width = out.width(0);
  out << '[';
  for (int64_t row = 0; row < matrix.rows(); ++row) {
    if (row > 0) out << ",\n ";
    detail::print_row(out, values.data() + row * matrix.cols(), matrix.cols(), width);
  }
  return out << ']';
}

}  // namespace hl
