#include "hl/bench/text/boost_peer.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute/algorithm/transform.hpp>
#include <boost/compute/function.hpp>
#include <boost/compute/functional/operator.hpp>
#include <boost/compute/iterator/buffer_iterator.hpp>

#include "hl_opencl.h"

namespace hl::bench {

namespace compute = boost::compute;

std::function<void()> boost_transform(const Device& device, bool gate, void* a, const void* b,
                                      const void* c, size_t count) {
  const auto buffer_of = [&](const void* pointer) {
    void* buffer = nullptr;
    size_t offset = 0;
    detail::check(hl_opencl_get_buffer(device.context(), pointer, &buffer, &offset));
    return compute::buffer(static_cast<cl_mem>(buffer));
  };
  const auto gated = compute::make_function_from_source<float(float, float)>(
      "gated", "float gated(float b, float c) { return 2 * b * tanh(c); }");
  return [=, out = buffer_of(a), first = buffer_of(b), second = buffer_of(c),
          queue = compute::command_queue(
              reinterpret_cast<cl_command_queue>(device.stream()))]() mutable {
    const auto at = compute::make_buffer_iterator<float>;
    const auto run = [&](const auto& f) {
      compute::transform(at(first, 0), at(first, count), at(second, 0), at(out, 0), f, queue);
    };
    gate ? run(gated) : run(compute::plus<float>());
  };
}

}  // namespace hl::bench
