#include "hl/bench/cell.h"

#include <algorithm>
#include <climits>
#include <regex>

namespace hl::bench {
namespace {

int64_t size_of(Dtype dtype) {
  return with_type(dtype, [](auto element) { return int64_t{sizeof(element)}; });
}

// Element k of an operand's memory is noise(k % kPeriod + seed * kPeriod), uniform in [-4, 4).
// hl/bench/compare/cells.py gives PyTorch the same values.
constexpr uint32_t kPeriod = 65521;

float noise(uint32_t index) {
  uint32_t mixed = (index + 1) * 0x9e3779b1U;
  mixed = (mixed ^ (mixed >> 15)) * 0x2c1b3c6dU;
  return static_cast<float>(mixed >> 8) * 0x1p-21F - 4;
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
  if (rows * ld > int64_t{1} << 40) throw Error(problem + "has more than 2^40 elements");
  return {static_cast<int>(rows), static_cast<int>(cols), static_cast<int>(ld)};
}

Cell::Cell(harness::Device& device, const Op& op, Dtype dtype, Shape shape, bool pad_output)
    : device_(device),
      op_(op),
      out_dtype_(op.gives_index ? Dtype::int32 : dtype),
      shape_(shape),
      out_ld_(pad_output ? shape.ld : shape.cols),
      bytes_(elements(op.output, shape.cols) * size_of(out_dtype_) +
             (elements(Extent::matrix, shape.cols) + elements(op.y, shape.cols)) * size_of(dtype)),
      sets_(device.sets_for(bytes_)),
      out_(make_array(op.output, out_dtype_, out_ld_, 2)),
      x_(make_array(Extent::matrix, dtype, shape.ld, 0)),
      y_(make_array(op.y, dtype, shape.ld, 1)) {}

int64_t Cell::elements(Extent extent, int64_t ld) const {
  if (extent == Extent::matrix) return shape_.rows * ld;
  if (extent == Extent::none) return 0;
  return extent == Extent::per_row ? shape_.rows : shape_.cols;
}

Cell::Array Cell::make_array(Extent extent, Dtype dtype, int64_t ld, uint32_t seed) const {
  Array array;
  array.set_bytes = detail::round_up(elements(extent, ld) * size_of(dtype), 256);
  array.memory = device_.allocate(sets_ * array.set_bytes);
  with_type(dtype, [&](auto element) {
    std::vector<decltype(element)> pattern(kPeriod);
    for (uint32_t i = 0; i < kPeriod; ++i) {
      pattern[i] = static_cast<decltype(element)>(noise(i + seed * kPeriod));
    }
    fill_repeating(device_, array.of(0), sets_ * array.set_bytes, pattern.data(),
                   kPeriod * size_of(dtype));
  });
  return array;
}

harness::TimedCall Cell::call(Run run) const {
  return [this, run](int set) {
    run({out_.of(set), x_.of(set), y_.of(set), shape_.rows, shape_.cols, shape_.ld, out_ld_});
  };
}

std::vector<double> Cell::sample(int count) const {
  const int64_t results = elements(op_.output, shape_.cols);
  const int64_t taken = std::min<int64_t>(count, results);
  const int64_t padding = op_.output == Extent::matrix ? out_ld_ - shape_.cols : 0;
  std::vector<double> values;
  for (int64_t i = 0; i < taken; ++i) {
    const int64_t result = i * results / taken;
    const int64_t at = result + result / shape_.cols * padding;
    values.push_back(with_type(out_dtype_, [&](auto element) {
      device_.transfer(&element, out_.of(0) + at * size_of(out_dtype_), sizeof(element));
      return static_cast<double>(element);
    }));
  }
  return values;
}

}  // namespace hl::bench
