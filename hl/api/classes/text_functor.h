// hl.h's functors from text, on the classes. They need no nvcc, and run on every device.
#pragma once

#include <vector>

#include "hl/api/classes/operand.h"

namespace hl {
namespace detail {

/// A shared handle on an hl_functor, and the scalars that its calls get.
class HL_API TextHandle {
 public:
  // There is no move, so a handle is never empty.
  TextHandle(const TextHandle&) = default;
  TextHandle& operator=(const TextHandle&) = default;
  ~TextHandle() = default;

  const hl_functor* functor() const { return functor_.get(); }

 protected:
  explicit TextHandle(hl_functor* functor) : functor_(functor, hl_functor_destroy) {}

  /// `kind` is elementwise, by_row or by_column.
  template <class... M>
  void run(OpKind kind, M&&... matrices) const {
    static_assert(sizeof...(M) > 0, "hl: a functor needs an operand");
    Operand operands[] = {In(matrices)...};
    const bool read_only[] = {!std::is_convertible_v<M, Out>...};
    run_on(kind, operands, read_only, sizeof...(M));
  }

  std::vector<double> scalars_;

 private:
  void run_on(OpKind kind, Operand* operands, const bool* read_only, int count) const;

  std::shared_ptr<hl_functor> functor_;
};

}  // namespace detail

/// An element-wise functor, as from hl_functor_create().
class HL_API TextFunctor : public detail::TextHandle {
 public:
  TextFunctor(const std::string& parameters, const std::string& body);

  /// The same functor, with these as p[0], p[1] and so on.
  [[nodiscard]] TextFunctor with(std::vector<double> scalars) const {
    TextFunctor other = *this;
    other.scalars_ = std::move(scalars);
    return other;
  }

  /// Runs it on a matrix for each parameter, in the first one's context.
  template <class... M>
  void operator()(M&&... matrices) const {
    run(detail::OpKind::elementwise, std::forward<M>(matrices)...);
  }
};

/// An aggregate, as from hl_functor_create_aggregate().
class HL_API TextAggregate : public detail::TextHandle {
 public:
  TextAggregate(const std::string& inputs, const std::string& state, const std::string& init,
                const std::string& map, const std::string& merge, const std::string& finish);

  [[nodiscard]] TextAggregate with(std::vector<double> scalars) const {
    TextAggregate other = *this;
    other.scalars_ = std::move(scalars);
    return other;
  }

  /// These take the matrix for the results, and then the inputs.
  template <class... M>
  void reduce_rows(M&&... matrices) const {
    run(detail::OpKind::by_row, std::forward<M>(matrices)...);
  }
  template <class... M>
  void reduce_columns(M&&... matrices) const {
    run(detail::OpKind::by_column, std::forward<M>(matrices)...);
  }
};

}  // namespace hl
