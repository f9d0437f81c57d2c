// The fixture that runs a test on each instruction set and on the GPU, and matrices to run it on.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <sstream>

#include "hl/harness/device.h"
#include "hl/harness/templates.h"
#include "hl/parity/gtest.h"
#include "hl/parity/random.h"

namespace hl::test {

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

using parity::Layout;
using parity::passes;
using parity::Random;
using parity::requested;

/// Skips the current test if there is no GPU, or fails it under HL_REQUIRE_GPU=1.
void need_gpu();

enum class Target { baseline, avx2, avx512, gpu };

class OnEachTarget : public testing::TestWithParam<Target> {
 protected:
  void SetUp() override;
  void TearDown() override;

  harness::Device& device() const { return *device_; }
  hl_context* ctx() const { return device_->context().context(); }
  void open(const char* name) { device_ = harness::open_device(name); }
  static bool on_gpu() { return GetParam() == Target::gpu; }

  /// Reports what only the data can show, on either device.
  static void finish() {
    if (on_gpu()) gpu::synchronize();
  }

  /// Calls body(harness::OnCpu{}) or body(harness::OnGpu{}).
  template <class Body>
  static void with_templates(Body body) {
#ifdef __CUDACC__
    if (on_gpu()) return body(harness::OnGpu{});
#endif
    body(harness::OnCpu{});
  }

 private:
  std::unique_ptr<harness::Device> device_;
};

class OnGpuOnly : public testing::Test {
 protected:
  void SetUp() override;
  harness::Device& device() const { return *device_; }

 private:
  std::unique_ptr<harness::Device> device_;
};

std::string target_name(const testing::TestParamInfo<Target>& info);

#define HL_TEST_ON_EACH_TARGET(Suite)                                                          \
  class Suite : public OnEachTarget {};                                                        \
  INSTANTIATE_TEST_SUITE_P(                                                                    \
      On, Suite, testing::Values(Target::baseline, Target::avx2, Target::avx512, Target::gpu), \
      target_name)

template <class Body>
void for_each_floating_type(Body body) {
  body(float{});
  body(double{});
  body(half{});
  body(bfloat16{});
}

template <class Body>
void for_each_type(Body body) {
  for_each_floating_type(body);
  body(int{});
}

/// The message of the hl::Error that `call` throws.
template <class Call>
std::string error_of(Call call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

/// A matrix on a device, with a copy on the host. All else in its allocation has every bit set,
/// which is NaN or -1.
template <class T>
class TestMatrix {
 public:
  TestMatrix(harness::Device& device, Layout layout)
      : TestMatrix(device, layout, [](int, int) { return poison(); }) {}

  template <class ValueAt>
  TestMatrix(harness::Device& device, Layout layout, ValueAt value_at)
      : layout_(layout), host_(filled(layout, value_at)), buffer_(device, host_) {}

  int rows() const { return layout_.rows; }
  int cols() const { return layout_.cols; }
  int ld() const { return layout_.ld(); }
  T* data() const { return buffer_.data() + layout_.before; }
  View<T> view() const { return {data(), rows(), cols(), ld(), buffer_.view(0, 0).place}; }
  View<const T> const_view() const { return view(); }

  /// From the host's copy. A size of 1 broadcasts.
  const T& stored(int i, int j) const { return host_[layout_.index(i, j)]; }
  double operator()(int i, int j) const { return static_cast<double>(stored(i, j)); }

  /// Brings the host's copy up to date.
  TestMatrix& fetch() {
    host_ = buffer_.to_host();
    return *this;
  }

  /// Fetches, then checks each element with accept(i, j, value), and the padding.
  template <class Accept>
  testing::AssertionResult all(Accept accept) {
    fetch();
    for (int i = 0; i < rows(); ++i) {
      for (int j = 0; j < cols(); ++j) {
        if (testing::AssertionResult verdict = accept(i, j, stored(i, j)); !verdict) {
          return verdict << " at (" << i << ", " << j << ") of " << layout_ << ", "
                         << typeid(T).name();
        }
      }
    }
    if (const auto index = layout_.find_written_padding(host_.data(), sizeof(T))) {
      return testing::AssertionFailure() << "padding written at " << *index << " of " << layout_;
    }
    return testing::AssertionSuccess();
  }

  /// Whether each element is within tolerance(i, j) of expected(i, j). NaN matches only NaN.
  template <class Expected, class Tolerance>
  testing::AssertionResult is_near(Expected expected, Tolerance tolerance) {
    return all([&](int i, int j, T element) {
      const auto got = static_cast<double>(element);
      const auto wanted = static_cast<double>(expected(i, j));
      if (got == wanted || (std::isnan(got) && std::isnan(wanted)) ||
          (std::isfinite(wanted) && std::abs(got - wanted) <= tolerance(i, j))) {
        return testing::AssertionSuccess();
      }
      return testing::AssertionFailure() << "got " << got << " for " << wanted;
    });
  }

  /// Whether each element is expected(i, j), rounded to T.
  template <class Expected>
  testing::AssertionResult is(Expected expected) {
    return is_near([&](int i, int j) { return static_cast<T>(expected(i, j)); },
                   [](int, int) { return 0.0; });
  }

  testing::AssertionResult is_all(double value) {
    return is([value](int, int) { return value; });
  }

  testing::AssertionResult is_row(const std::vector<double>& row) {
    return is([&](int, int j) { return row.at(j); });
  }

 private:
  static T poison() {
    T value;
    std::memset(static_cast<void*>(&value), parity::kPoison, sizeof(T));
    return value;
  }

  template <class ValueAt>
  static std::vector<T> filled(const Layout& layout, ValueAt value_at) {
    std::vector<T> values(layout.size(), poison());
    for (int i = 0; i < layout.rows; ++i) {
      for (int j = 0; j < layout.cols; ++j) {
        values[layout.index(i, j)] = static_cast<T>(value_at(i, j));
      }
    }
    return values;
  }

  Layout layout_;
  std::vector<T> host_;
  harness::Buffer<T> buffer_;
};

template <class T>
TestMatrix<T> row_of(harness::Device& device, const std::vector<double>& values) {
  return {device, {1, static_cast<int>(values.size())}, [&](int, int j) { return values[j]; }};
}

/// Whole numbers in [-limit, limit]: small ones are exact in every type, and so are their sums.
template <class T>
TestMatrix<T> whole_numbers(harness::Device& device, Layout layout, Random& random, int limit = 9) {
  return {device, layout, [&](int, int) { return random.between(-limit, limit); }};
}

template <class T>
TestMatrix<T> uniform(harness::Device& device, Layout layout, Random& random, double low,
                      double high) {
  return {device, layout, [&](int, int) { return random.uniform(low, high); }};
}

/// The distance from 1 to the next value of T.
template <class T>
constexpr double epsilon() {
  if constexpr (is_16_bit_v<T>) {
    return std::is_same_v<T, half> ? 0x1p-10 : 0x1p-7;
  } else {
    return std::numeric_limits<T>::epsilon();
  }
}

}  // namespace hl::test
