#include "hl/parity/trial.h"

#include <algorithm>

#include "hl/api/classes/storage.h"
#include "hl/core/dtype.h"

namespace hl::parity {
namespace {

using detail::Axis;

// A multiple of every pack and line, so that it leaves a layout's alignment as it was.
constexpr int kGuardElements = 64;

Layout result_shape(const Subject& subject, int rows, int cols) {
  if (!subject.axis) return {rows, cols};
  return {subject.axis == Axis::row ? rows : 1, subject.axis == Axis::column ? cols : 1};
}

Layout shape_of_trial(int number, Random& random) {
  // Enough for several threads, and for a GPU to split a row or column among blocks.
  constexpr int kLarge = 100000;
  if (number == 0) return {1, 1};
  if (number == 1) return random.one_in(2) ? Layout{0, 5} : Layout{5, 0};
  if (number % 30 == 29) return random.shape(kLarge);
  if (number % 3 == 0) return {random.between(2, 5), random.between(1, 70)};
  return random.shape(3000);
}

Layout input_shape(const Subject& subject, Layout shape, bool beside_whole_input, Random& random) {
  if (subject.axis && !beside_whole_input) return shape;
  if (random.one_in(4)) shape.rows = 1;
  if (random.one_in(4) && (!subject.axis || subject.aggregate_broadcasts_column)) shape.cols = 1;
  return shape;
}

template <class ValueAt>
void fill(Image& image, ValueAt value_at) {
  for (int i = 0; i < image.layout().rows; ++i) {
    for (int j = 0; j < image.layout().cols; ++j) image.set(i, j, value_at(j));
  }
}

void choose_in_place(const Subject& subject, Trial& trial, Random& random) {
  const int last = static_cast<int>(subject.operands.size()) - 1;
  for (int attempt = 0; attempt < 8 * last; ++attempt) {
    const int output = random.between(0, last);
    const int input = random.between(0, last);
    const Operand& written = subject.operands[output];
    const Operand& read = subject.operands[input];
    if (!written.written || read.written || written.dtype != read.dtype) continue;
    trial.images[input] = trial.images[input].in_layout(trial.images[output].layout());
    trial.images[output] = trial.images[input];
    trial.in_place_output = output;
    trial.in_place_input = input;
    return;
  }
}

}  // namespace

Image::Image(hl_dtype dtype, const Layout& layout)
    : dtype_(dtype),
      format_(dtype),
      element_size_(detail::size_of(dtype)),
      layout_(layout),
      allocated_{layout.rows, layout.cols, layout.padding, layout.before + kGuardElements,
                 kGuardElements},
      bytes_(allocated_.size() * element_size_, kPoison) {}

Image Image::in_layout(const Layout& layout) const {
  Image copy(dtype_, layout);
  for (int i = 0; i < layout.rows; ++i) {
    for (int j = 0; j < layout.cols; ++j) {
      std::copy_n(element(allocated_.index(i, j)), element_size_,
                  copy.element(copy.allocated_.index(i, j)));
    }
  }
  return copy;
}

hl_view Image::allocation() {
  const auto size = static_cast<int64_t>(allocated_.size());
  return {bytes_.data(), 1, size, size, dtype_};
}

hl_view Image::matrix_in(void* allocation) const {
  return {static_cast<char*>(allocation) + allocated_.before * element_size_, layout_.rows,
          layout_.cols, layout_.ld(), dtype_};
}

std::optional<int64_t> Image::find_written_padding() const {
  const std::optional<size_t> index = allocated_.find_written_padding(bytes_.data(), element_size_);
  if (!index) return std::nullopt;
  return static_cast<int64_t>(*index) - allocated_.before;
}

std::vector<Image> Trial::run(const Subject& subject, const Device& device) const {
  std::vector<Image> after = images;
  std::vector<std::shared_ptr<void>> blocks;
  std::vector<hl_view> copies;
  std::vector<hl_view> views;
  for (Image& image : after) {
    hl_view copy = image.allocation();
    copy.data = blocks
                    .emplace_back(detail::allocate("hl::parity", device, 1, copy.cols,
                                                   detail::size_of(copy.dtype), false))
                    .get();
    detail::check(hl_transfer(device.context(), copy, image.allocation()));
    copies.push_back(copy);
    views.push_back(image.matrix_in(copy.data));
  }
  if (in_place_input >= 0) views[in_place_input] = views[in_place_output];
  device.set_threads(threads);
  subject.run(device, views.data());
  device.synchronize();
  for (size_t k = 0; k < after.size(); ++k) {
    detail::check(hl_transfer(device.context(), after[k].allocation(), copies[k]));
  }
  return after;
}

void Trial::gather(const Subject& subject, int i, int j, Values& values) const {
  values.assign(1, images[0].at(i, j));
  const int end_row = !subject.axis || subject.axis == Axis::row ? i + 1 : rows;
  const int end_col = !subject.axis || subject.axis == Axis::column ? j + 1 : cols;
  for (int row = i; row < end_row; ++row) {
    for (int col = j; col < end_col; ++col) {
      for (size_t k = 1; k < images.size(); ++k) values.push_back(images[k].at(row, col));
    }
  }
}

Trial draw_layout_trial(const Subject& subject, const Options& options, int number) {
  Random random(options.seed * 0x9e3779b97f4a7c15U + number);
  const Layout shape = shape_of_trial(number, random);
  Trial trial{number, shape.rows, shape.cols, random.between(1, 4), {}};
  // One NaN decides an aggregate's result, so most of its trials have none.
  int rarity = 16;
  if (subject.axis) rarity = number % 4 == 2 ? 1 + shape.rows * shape.cols / 3 : INT32_MAX;
  // A fast path may need every operand to be packed and aligned.
  const bool plain = number % 5 == 0;
  const int whole_input = random.between(1, 2);
  for (const Operand& operand : subject.operands) {
    const auto position = static_cast<int>(trial.images.size());
    const bool beside_whole = subject.operands.size() > 2 && position != whole_input;
    Layout layout = operand.written ? result_shape(subject, shape.rows, shape.cols) : shape;
    if (!plain && !operand.written) layout = input_shape(subject, shape, beside_whole, random);
    if (!plain) layout = random.layout(layout.rows, layout.cols);
    const Domain domain(operand, options);
    fill(trial.images.emplace_back(operand.dtype, layout),
         [&](int) { return domain.any(random, rarity); });
  }
  if (!subject.axis && number % 4 == 3) choose_in_place(subject, trial, random);
  return trial;
}

Trial draw_dense_trial(const Subject& subject, const Options& options, int count) {
  Random random(options.seed);
  const Domain last(subject.operands.back(), options);
  Values listed;
  Layout shape{1, count};
  if (subject.axis) {
    shape = subject.axis == Axis::column ? Layout{4 * count, 2} : Layout{2, 4 * count};
  } else {
    listed = last.enumerate();
    listed.insert(listed.end(), last.specials().begin(), last.specials().end());
    shape.cols = std::max(count, static_cast<int>(listed.size()));
  }
  Trial trial{0, shape.rows, shape.cols, 0, {}};
  for (const Operand& operand : subject.operands) {
    const Domain domain(operand, options);
    const int listed_here =
        &operand == &subject.operands.back() ? static_cast<int>(listed.size()) : 0;
    const Layout layout = operand.written ? result_shape(subject, shape.rows, shape.cols) : shape;
    fill(trial.images.emplace_back(operand.dtype, layout), [&](int j) {
      return j < listed_here ? listed[j] : domain.any(random, subject.axis ? INT32_MAX : 64);
    });
  }
  return trial;
}

Trial rearranged(const Subject& subject, const Trial& trial) {
  Trial other{trial.number, trial.rows, trial.cols, trial.threads % 4 + 1, {}};
  for (const Image& image : trial.images) {
    Layout shifted = image.layout();
    shifted.before = shifted.before == 0 ? 1 : 0;
    other.images.push_back(
        image.in_layout(subject.axis ? shifted : Layout{trial.rows, trial.cols}));
  }
  return other;
}

}  // namespace hl::parity
