#pragma once

#include <algorithm>
#include <numeric>

#include "hl/examples/idx.h"
#include "hl/examples/train/settings.h"

namespace train {

/// Images, a row each with pixels from -1 to 1, and their labels, all on the device.
template <class T>
struct Dataset {
  /// `name` is "train" or "t10k".
  Dataset(const Settings& settings, const std::string& name, const hl::Device& device)
      : images(device), labels(device) {
    using hl::examples::find_idx_file;
    const auto images_path = find_idx_file(settings.data_dir, name + "-images-idx3-ubyte");
    const auto labels_path = find_idx_file(settings.data_dir, name + "-labels-idx1-ubyte");
    const hl::examples::Images read = hl::examples::read_idx_images(images_path);
    const std::vector<uint8_t> classes = hl::examples::read_idx_labels(labels_path);
    const int pixels = read.height * read.width;
    const int highest = *std::max_element(classes.begin(), classes.end());
    require(classes.size() == static_cast<size_t>(read.count), labels_path.string(), " has ",
            classes.size(), " labels for ", read.count, " images");
    require(pixels == settings.layers.front(), images_path.string(), " has images of ", pixels,
            " pixels, but --layers starts with ", settings.layers.front());
    require(highest < settings.layers.back(), labels_path.string(), " has the label ", highest,
            ", but --layers ends with ", settings.layers.back(), " classes");

    std::vector<T> values(read.pixels.size());
    std::transform(read.pixels.begin(), read.pixels.end(), values.begin(),
                   [](uint8_t pixel) { return T(static_cast<float>(2 * pixel - 255) / 255); });
    images = hl::Matrix<T>(read.count, pixels, values, device);
    labels = hl::Vector<int>(std::vector<int>(classes.begin(), classes.end()), device);
  }

  /// The images' numbers, sorted by hl's uniform values, which are the same on every device.
  hl::Vector<int> shuffled(uint64_t seed, uint64_t offset) const {
    hl::Vector<double> drawn(labels.size(), labels.device());
    hl::rand_uniform(drawn, seed, offset);
    const std::vector<double> keys = drawn.to_host();
    std::vector<int> order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](int a, int b) { return std::pair(keys[a], a) < std::pair(keys[b], b); });
    return hl::Vector<int>(order, labels.device());
  }

  hl::Matrix<T> images;
  hl::Vector<int> labels;
};

}  // namespace train
