#include "hl/opencl/text_program.h"

#include <algorithm>

#include "hl/core/embedded_file.h"
#include "hl/ops/text_source.h"
#include "hl/runtime/code_cache.h"

namespace hl::opencl {
namespace {

using detail::text;
using detail::TextCall;

std::string embedded(const char* file) {
  const std::string path = text("hl/", file);
  const auto& files = detail::embedded_opencl_files();
  const auto found = std::ranges::find_if(files, [&](const auto& one) { return one.path == path; });
  return text("#line 1 \"", path, "\"\n", found->contents);
}

void check_types(const Device& device, const TextCall& call) {
  const auto is_double = [](const detail::Declaration& field) { return field.type == HL_F64; };
  const std::vector<detail::Declaration>& state = call.text->state;
  if (device.has_doubles || (std::count(call.dtypes, call.dtypes + call.count, HL_F64) == 0 &&
                             std::ranges::none_of(state, is_double))) {
    return;
  }
  detail::fail(call.function, text(device.name, " has no float64"), HL_ERROR_UNSUPPORTED);
}

// T(x) is a cast, as in C++; `return` leaves through HL_DONE; and a table may be `static const`.
std::string source_of(const Queue& queue, const TextCall& call, const char* file,
                      const std::string& definitions) {
  const Device& device = *queue.device;
  return text(device.has_doubles ? "#define HL_DOUBLES\n" : "",
              queue.host_memory ? "#define HL_HOST_MEMORY\n" : "", "#define HL_GROUP ",
              queue.group_items, '\n', definitions, embedded("opencl/prelude.cl"),
              device.is_cpu ? embedded("core/math_float.h") + embedded("opencl/cpu_math.cl") : "",
              embedded("opencl/math.cl"), embedded("opencl/element.cl"),
              detail::text_declarations(call), embedded(file),
              "#define T(x) ((T)(x))\n#define return goto hl_done\n#define static\n",
              detail::text_definitions(call));
}

// Null if the driver does not take the binary.
cl::Program from_binary(const Device& device, const std::string& binary, const char* options) {
  try {
    cl::Program program(device.context, {device.handle}, {{binary.begin(), binary.end()}});
    program.build(device.handle, options);
    return program;
  } catch (const cl::Error&) {
    return {};
  }
}

cl::Program from_source(const Device& device, const TextCall& call, const std::string& source,
                        const char* options) {
  cl::Program program(device.context, source);
  try {
    program.build(device.handle, options);
  } catch (const cl::BuildError& error) {
    if (error.err() != CL_BUILD_PROGRAM_FAILURE && error.err() != CL_INVALID_BINARY) throw;
    detail::fail_to_compile(call, text("OpenCL for ", device.name),
                            program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device.handle));
  }
  return program;
}

}  // namespace

TextProgram::TextProgram(const Queue& queue, const TextCall& call, const char* file,
                         const std::string& definitions) {
  const Device& device = *queue.device;
  check_types(device, call);
  const std::string source = source_of(queue, call, file, definitions);
  const char* options = device.rounds_division ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
  const std::string key = text(device.name, '\n', device.compiler, '\n', options, '\n', source);
  cl::Program program;
  if (const std::optional<std::string> binary = detail::read_cached_code(key)) {
    program = from_binary(device, *binary, options);
  }
  if (program() == nullptr) {
    program = from_source(device, call, source, options);
    // Not later: PoCL aborts if it is asked for the binary of a kernel that is running.
    for (const auto& binary : program.getInfo<CL_PROGRAM_BINARIES>()) {
      if (!binary.empty()) detail::write_cached_code(key, {binary.begin(), binary.end()});
    }
  }
  kernel_ = cl::Kernel(program, "hl_run");
}

void TextProgram::launch(Queue& queue, const TextCall& call, size_t groups, const void* args,
                         size_t args_bytes, const std::vector<cl_mem>& buffers) {
  const std::lock_guard lock(mutex_);
  kernel_.setArg(0, args_bytes, args);
  kernel_.setArg(1, size_t{1} * call.scalar_slots() * detail::size_of(call.compute), call.scalars);
  for (cl_uint i = 0; i < buffers.size(); ++i)
    kernel_.setArg(2 + i, sizeof(cl_mem), static_cast<const void*>(&buffers[i]));
  queue.commands.enqueueNDRangeKernel(kernel_, cl::NullRange, groups * queue.group_items,
                                      queue.group_items);
}

}  // namespace hl::opencl
