#include "hl/bench/cell.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <regex>

namespace hl::bench {
namespace {

using detail::size_of;
using detail::with_type;

constexpr int64_t kMaxElements = int64_t{1} << 40;

// Element k of an operand's memory is noise(k % kPeriod + seed * kPeriod), uniform in [-4, 4).
// hl/bench/compare/cells.py gives PyTorch the same values.
constexpr uint32_t kPeriod = 65521;

float noise(uint32_t index) {
  uint32_t mixed = (index + 1) * 0x9e3779b1U;
  mixed = (mixed ^ (mixed >> 15)) * 0x2c1b3c6dU;
  return static_cast<float>(mixed >> 8) * 0x1p-21F - 4;
}

float fitted(float value, harness::Holds holds, Shape shape) {
  if (holds == harness::Holds::anything) return value;
  if (holds == harness::Holds::positive) return value + 4.5F;
  const double fraction = (value + 4.0) / 8;
  if (holds == harness::Holds::probabilities) return static_cast<float>(fraction);
  return static_cast<float>(std::floor(fraction * std::min(shape.cols, 1 << 24)));
}

}  // namespace

Shape parse_shape(const std::string& text) {
  static const std::regex form(R"((\d{1,10})x(\d{1,10})(?:/(\d{1,10}))?)");
  const std::string problem = "the shape \"" + text + "\" ";
  std::smatch match;
  if (text.size() > 32 || !std::regex_match(text, match, form)) {
    throw Error(problem + "is not of the form ROWSxCOLS or ROWSxCOLS/LD");
  }
  const int64_t rows = std::stoll(match[1]);
  const int64_t cols = std::stoll(match[2]);
  const int64_t ld = match[3].matched ? std::stoll(match[3]) : cols;
  if (std::min(rows, cols) < 1 || std::max({rows, cols, ld}) > INT_MAX) {
    throw Error(problem + "has a size outside 1 to 2^31 - 1");
  }
  if (ld < cols) throw Error(problem + "has a leading dimension less than its columns");
  if (rows * ld > kMaxElements) throw Error(problem + "has more than 2^40 elements");
  return {static_cast<int>(rows), static_cast<int>(cols), static_cast<int>(ld)};
}

Cell::Cell(harness::Device& device, const Op& op, hl_dtype dtype, Shape shape, CellOptions options)
    : device_(device), op_(op), shape_(shape) {
  const harness::Sizes sizes{shape.rows, shape.cols, std::min(options.k, shape.cols)};
  for (const harness::ViewFacts& facts : op.operands) {
    const bool output = static_cast<int>(arrays_.size()) < op.outputs();
    hl_view view = harness::view_of(facts.extent, sizes, facts.dtype(dtype, options.widen));
    if (facts.extent == Extent::matrix && (!output || options.pad_outputs)) view.ld = shape.ld;
    if (view.rows > kMaxElements / std::max<int64_t>(view.ld, 1))
      throw Error(op.name + " would need over 2^40 elements");
    arrays_.push_back({view, detail::round_up(view.rows * view.ld * size_of(view.dtype), 256), {}});
    bytes_ += view.rows * view.cols * size_of(view.dtype) * (facts.updated ? 2 : 1);
  }
  sets_ = device.sets_for(bytes_);
  // The inputs' seeds count from 0.
  const size_t outputs = op.outputs();
  for (size_t i = 0; i < arrays_.size(); ++i) {
    Array& array = arrays_[i];
    array.memory = device_.allocate(sets_ * array.set_bytes);
    if (!op.operands[i].holds_indices()) {
      fill(array, op.operands[i].holds, i < outputs ? 3 : i - outputs);
      continue;
    }
    const std::vector<int> indices = indices_for(op.operands[i], sizes, 1);
    for (int set = 0; set < sets_; ++set) {
      device_.transfer(array.of(set).data, indices.data(),
                       static_cast<int64_t>(indices.size() * sizeof(int)));
    }
  }
}

void Cell::fill(Array& array, harness::Holds holds, uint32_t seed) const {
  with_type(array.first.dtype, [&](auto element) {
    std::vector<decltype(element)> pattern(kPeriod);
    for (uint32_t i = 0; i < kPeriod; ++i) {
      pattern[i] = static_cast<decltype(element)>(fitted(noise(i + seed * kPeriod), holds, shape_));
    }
    fill_repeating(device_, array.memory.get(), sets_ * array.set_bytes, pattern.data(),
                   int64_t{kPeriod} * size_of(array.first.dtype));
  });
}

harness::TimedCall Cell::call(Run run) const {
  return [this, run](int set) {
    run({arrays_[0].of(set).data, arrays_[1].of(set).data, arrays_.back().of(set).data, shape_.rows,
         shape_.cols, shape_.ld, static_cast<int>(arrays_[0].first.ld)});
  };
}

harness::TimedCall Cell::call_via_c(hl_activation_kind activation) const {
  std::vector<hl_view> views;
  for (int set = 0; set < sets_; ++set) {
    for (const Array& array : arrays_) views.push_back(array.of(set));
  }
  return [this, views, scalars = op_.in_libhl->valid_scalars(activation),
          ctx = device_.context().context()](int set) {
    detail::check(op_.in_libhl->via_c(ctx, &views[set * arrays_.size()], scalars.data()));
  };
}

harness::TimedCall Cell::call_via_class(hl_activation_kind activation) const {
  std::vector<Out> operands;
  for (int set = 0; set < sets_; ++set) {
    for (const Array& array : arrays_)
      operands.push_back(harness::as_operand(array.of(set), device_.context()));
  }
  return [this, operands, scalars = op_.in_libhl->valid_scalars(activation)](int set) {
    op_.in_libhl->via_class(&operands[set * arrays_.size()], scalars.data());
  };
}

std::vector<double> Cell::sample(int count) const {
  const hl_view out = arrays_[0].of(0);
  const int64_t results = out.rows * out.cols;
  const int64_t taken = std::min<int64_t>(count, results);
  std::vector<double> values;
  for (int64_t i = 0; i < taken; ++i) {
    const int64_t result = i * results / taken;
    const hl_view at = detail::block_of(out, result / out.cols, result % out.cols, 1, 1);
    values.push_back(with_type(out.dtype, [&](auto element) {
      device_.transfer(&element, at.data, sizeof(element));
      return static_cast<double>(element);
    }));
  }
  return values;
}

}  // namespace hl::bench
