#include "hl/runtime/opencl_device.h"

#include <algorithm>
#include <map>

#include "hl/runtime/backend.h"

namespace hl::opencl {
namespace {

using detail::text;

// Platform after platform. One whose driver fails is left out.
std::vector<cl::Device> find_devices() {
  std::vector<cl::Device> all;
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return all;
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  for (const cl::Platform& platform : platforms) {
    if (clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl::Device> own;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &own);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

// Never destroyed, as the driver may end first.
const std::vector<cl::Device>& devices() {
  static const auto* all = new std::vector(find_devices());
  return *all;
}

// -1 if there is none.
template <class Test>
int first_device(Test test) {
  const auto found = std::ranges::find_if(devices(), test);
  return found == devices().end() ? -1 : static_cast<int>(found - devices().begin());
}

bool has_type(const cl::Device& device, cl_device_type type) {
  return (device.getInfo<CL_DEVICE_TYPE>() & type) != 0;
}

// A sub-device has the number of its parent.
int index_of(const cl::Device& device) {
  cl_device_id parent = nullptr;
  device.getInfo(CL_DEVICE_PARENT_DEVICE, &parent);
  if (parent != nullptr) return index_of(cl::Device(parent, true));
  return first_device([&](const cl::Device& listed) { return listed() == device(); });
}

struct Registry {
  std::mutex mutex;
  std::map<int, std::shared_ptr<Device>> own;
  std::vector<std::weak_ptr<Device>> all;
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

}  // namespace

Device::Device(cl::Context owner, cl::Device own)
    : context(std::move(owner)),
      handle(std::move(own)),
      index(index_of(handle)),
      name(handle.getInfo<CL_DEVICE_NAME>()),
      compiler(
          text(cl::Platform(handle.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_VERSION>(),
               ", driver ", handle.getInfo<CL_DRIVER_VERSION>())),
      is_cpu(has_type(handle, CL_DEVICE_TYPE_CPU)),
      has_doubles(handle.getInfo<CL_DEVICE_DOUBLE_FP_CONFIG>() != 0),
      rounds_division((handle.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() &
                       CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0),
      compute_units(static_cast<int>(handle.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>())),
      most_group_items(handle.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>()) {}

std::shared_ptr<Device> Device::numbered(const char* function, int number) {
  const auto count = static_cast<int>(devices().size());
  if (count == 0) {
    detail::fail(function,
                 "there is no OpenCL device; install its vendor's driver, or pocl-opencl-icd for "
                 "the CPU",
                 HL_ERROR_NO_DEVICE);
  }
  if (number >= count) {
    detail::fail(function,
                 text("device is \"opencl:", number, "\", but the OpenCL device count is ", count),
                 HL_ERROR_NO_DEVICE);
  }
  if (number == kFirstGpu) {
    number = std::max(
        first_device([](const cl::Device& one) { return has_type(one, CL_DEVICE_TYPE_GPU); }), 0);
  }
  const std::lock_guard lock(registry().mutex);
  std::shared_ptr<Device>& device = registry().own[number];
  if (device == nullptr) {
    device = std::make_shared<Device>(cl::Context(devices()[number]), devices()[number]);
    registry().all.push_back(device);
  }
  return device;
}

std::shared_ptr<Device> Device::of_host(const char* function) {
  const int number = first_device([](const cl::Device& one) {
    return has_type(one, CL_DEVICE_TYPE_CPU) && one.getInfo<CL_DEVICE_HOST_UNIFIED_MEMORY>() != 0;
  });
  if (number < 0) {
    detail::fail(function,
                 "on the CPU, a functor from text needs an OpenCL driver for the CPU; install "
                 "pocl-opencl-icd",
                 HL_ERROR_UNSUPPORTED);
  }
  return numbered(function, number);
}

std::shared_ptr<Device> Device::of(const cl::CommandQueue& queue) {
  const cl::Context context = queue.getInfo<CL_QUEUE_CONTEXT>();
  const cl::Device handle = queue.getInfo<CL_QUEUE_DEVICE>();
  const std::lock_guard lock(registry().mutex);
  std::vector<std::weak_ptr<Device>>& all = registry().all;
  std::erase_if(all, [](const auto& one) { return one.expired(); });
  for (const std::weak_ptr<Device>& known : all) {
    std::shared_ptr<Device> device = known.lock();
    if (device && device->context() == context() && device->handle() == handle()) return device;
  }
  auto device = std::make_shared<Device>(context, handle);
  all.push_back(device);
  return device;
}

int device_count() {
  try {
    return checked("", [] { return static_cast<int>(devices().size()); });
  } catch (const Error&) {
    return 0;
  }
}

}  // namespace hl::opencl
