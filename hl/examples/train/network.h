#pragma once

#include <cmath>

#include "hl/examples/train/settings.h"

namespace train {

/// A multi-layer perceptron that computes in T, on up to `rows` images at a time. Its parameters
/// are one vector of floats, so that an optimizer step or an all-reduce is one call.
template <class T>
class Network {
 public:
  Network(const Settings& settings, int rows, const hl::Device& device)
      : parameters(count_parameters(settings.layers), device),
        gradients(parameters.size(), device),
        rounded_(kRounds ? parameters.size() : 0, device),
        no_dx_(device) {
    int64_t first = 0;
    for (size_t k = 1; k < settings.layers.size(); ++k) {
      const int inputs = settings.layers[k - 1];
      const int outputs = settings.layers[k];
      // Uniform within 1 / sqrt(inputs) of 0. The subtraction is exact, so all devices agree.
      const auto add = [&](int part_rows, int part_cols) {
        hl::MatrixView<float> values = parameters.matrix_at(first, part_rows, part_cols);
        hl::rand_uniform(values, settings.seed, first);
        values -= 0.5;
        values *= 2 / std::sqrt(inputs);
        const int64_t at = std::exchange(first, first + padded(values.size()));
        return Parameter{as_computed().matrix_at(at, part_rows, part_cols),
                         gradients.matrix_at(at, part_rows, part_cols)};
      };
      const bool last = k + 1 == settings.layers.size();
      layers_.push_back({add(outputs, inputs), add(1, outputs),
                         last ? hl::activation::linear{} : settings.activation,
                         hl::Matrix<T>(rows, outputs, device),
                         hl::Matrix<T>(rows, outputs, device)});
    }
    parameters_changed();
  }

  void parameters_changed() {
    if constexpr (kRounds) hl::copy(rounded_, parameters);
  }

  /// Gives the logits.
  hl::MatrixView<T> forward(hl::MatrixView<const T> x) {
    const int64_t rows = x.rows();
    for (Layer& layer : layers_) {
      hl::linear_layer(layer.y.row_range(0, rows), layer.saved.row_range(0, rows), x,
                       layer.weights.value, layer.bias.value, layer.activation);
      x = layer.y.row_range(0, rows);
    }
    return layers_.back().y.row_range(0, rows);
  }

  /// After forward(x) on all rows, and once the logits have been replaced by their gradient. Each
  /// layer replaces its input in the same way.
  void backward(hl::Matrix<T>& x) {
    for (size_t k = layers_.size(); k-- > 0;) {
      Layer& layer = layers_[k];
      hl::Matrix<T>& input = k > 0 ? layers_[k - 1].y : x;
      hl::linear_layer_backward(k > 0 ? input : no_dx_, layer.weights.gradient, layer.bias.gradient,
                                layer.saved, layer.y, input, layer.weights.value, layer.bias.value,
                                layer.activation);
    }
  }

  hl::Vector<float> parameters;
  hl::Vector<float> gradients;

 private:
  static constexpr bool kRounds = !std::is_same_v<T, float>;

  struct Parameter {
    hl::MatrixView<T> value;
    hl::MatrixView<float> gradient;
  };

  struct Layer {
    Parameter weights;
    Parameter bias;
    hl::Activation activation;
    hl::Matrix<T> y;
    hl::Matrix<T> saved;
  };

  // Products are fastest on aligned matrices.
  static int64_t padded(int64_t count) { return (count + 63) / 64 * 64; }

  static int64_t count_parameters(const std::vector<int>& widths) {
    int64_t count = 0;
    for (size_t k = 1; k < widths.size(); ++k) {
      count += padded(int64_t{widths[k - 1]} * widths[k]) + padded(widths[k]);
      require(count <= INT32_MAX, "--layers needs more than 2^31 - 1 parameters");
    }
    return count;
  }

  hl::Vector<T>& as_computed() {
    if constexpr (kRounds) {
      return rounded_;
    } else {
      return parameters;
    }
  }

  hl::Vector<T> rounded_;
  hl::Matrix<T> no_dx_;
  std::vector<Layer> layers_;
};

}  // namespace train
