#pragma once

#include <optional>

#include "hl/examples/train/dataset.h"
#include "hl/examples/train/job.h"
#include "hl/examples/train/network.h"

namespace train {

/// Trains a network on this process's rows of each batch. A step allocates nothing.
template <class T>
class Trainer {
 public:
  Trainer(const Settings& settings, const Job& job)
      : settings_(settings),
        job_(job),
        first_row_(first_row_of(job.rank)),
        rows_(first_row_of(job.rank + 1) - first_row_),
        network_(settings, rows_, job.device),
        first_moment_(network_.parameters.size(), job.device),
        second_moment_(settings.optimizer != "sgd" ? first_moment_.size() : 0, job.device),
        x_(rows_, settings.layers.front(), job.device),
        labels_(rows_, job.device),
        losses_(rows_, job.device),
        loss_weight_({1.0F / static_cast<float>(settings.batch)}, job.device),
        loss_sum_(1, job.device) {
    job.broadcast(network_.parameters);
    network_.parameters_changed();
  }

  /// A recording keeps its scalars, so a new rate needs a new one.
  void set_rate(double rate) {
    rate_ = rate;
    recording_.reset();
  }

  /// `batch` is a column of the images' numbers.
  void step(const Dataset<T>& data, const hl::MatrixView<const int>& batch) {
    const hl::MatrixView<const int> own = batch.row_range(first_row_, rows_);
    hl::gather_rows(x_, data.images, own);
    hl::gather_rows(labels_, data.labels, own);
    ++steps_;
    if (!settings_.replay) {
      learn();
    } else if (!recording_) {
      recording_.emplace(job_.device, [this] { learn(); });
    } else {
      recording_->replay();
    }
  }

  int64_t steps() const { return steps_; }

  /// The sum of the batches' mean losses since the last call. It waits for the device.
  double take_loss() {
    job_.sum(loss_sum_);
    const double sum = loss_sum_.at(0);
    hl::fill(loss_sum_, 0);
    require(std::isfinite(sum), "the loss is ", sum, " by step ", steps_,
            "; try a lower --rate or another --activation");
    return sum;
  }

  double accuracy(const Dataset<T>& data) {
    require(std::isfinite(hl::all_sum(network_.parameters)), "the weights are not finite by step ",
            steps_, "; try a lower --rate");
    const int64_t count = data.labels.size();
    hl::Vector<int> guesses(count, job_.device);
    for (int64_t first = 0; first < count; first += rows_) {
      const int64_t rows = std::min<int64_t>(rows_, count - first);
      hl::row_argmax(guesses.as_column().row_range(first, rows),
                     network_.forward(data.images.row_range(first, rows)));
    }
    hl::equal(guesses, guesses, data.labels);
    const std::vector<int> hits = guesses.to_host();
    return std::accumulate(hits.begin(), hits.end(), 0.0) / static_cast<double>(count);
  }

 private:
  int first_row_of(int rank) const {
    return static_cast<int>(int64_t{settings_.batch} * rank / job_.size);
  }

  void learn() {
    hl::MatrixView<T> logits = network_.forward(x_);
    hl::softmax_cross_entropy(losses_, logits, labels_);
    hl::all_sum_scaled(loss_sum_, losses_, 1.0 / settings_.batch, 1);
    hl::softmax_cross_entropy_backward(logits, loss_weight_, logits, labels_);
    network_.backward(x_);
    job_.sum(network_.gradients);

    hl::Vector<float>& weights = network_.parameters;
    if (settings_.optimizer == "sgd") {
      hl::sgd_step(weights, first_moment_, network_.gradients, rate_, 0.9);
    } else if (settings_.optimizer == "adam") {
      hl::adam_step(weights, first_moment_, second_moment_, network_.gradients, steps_, rate_);
    } else {
      hl::adamw_step(weights, first_moment_, second_moment_, network_.gradients, steps_, rate_);
    }
    network_.parameters_changed();
  }

  const Settings& settings_;
  const Job& job_;
  const int first_row_;
  const int rows_;
  Network<T> network_;
  hl::Vector<float> first_moment_;
  hl::Vector<float> second_moment_;
  hl::Matrix<T> x_;
  hl::Vector<int> labels_;
  hl::Vector<float> losses_;
  hl::Vector<float> loss_weight_;
  hl::Vector<float> loss_sum_;
  std::optional<hl::Recording> recording_;
  double rate_ = 0;
  int64_t steps_ = 0;
};

}  // namespace train
