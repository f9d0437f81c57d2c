#include "hl/cuda/nvrtc.h"

#include <cuda.h>

#include <algorithm>
#include <memory>

#include "hl/runtime/shared_library.h"

namespace hl::gpu {

using detail::text;

Nvrtc::Nvrtc(const char* function) {
  const std::string file = text("libnvrtc.so.", CUDA_VERSION / 1000);
  const detail::SharedLibrary library(function,
                                      {file.c_str(), (HL_CUDA_LIBRARY_DIR "/" + file).c_str()},
                                      "install NVRTC, or add its folder to LD_LIBRARY_PATH");
  library.find(version_, "nvrtcVersion");
  library.find(error_string_, "nvrtcGetErrorString");
  library.find(architecture_count_, "nvrtcGetNumSupportedArchs");
  library.find(architectures_, "nvrtcGetSupportedArchs");
  library.find(create_, "nvrtcCreateProgram");
  library.find(destroy_, "nvrtcDestroyProgram");
  library.find(add_name_, "nvrtcAddNameExpression");
  library.find(lowered_name_, "nvrtcGetLoweredName");
  library.find(compile_, "nvrtcCompileProgram");
  library.find(log_size_, "nvrtcGetProgramLogSize");
  library.find(log_, "nvrtcGetProgramLog");
  library.find(cubin_size_, "nvrtcGetCUBINSize");
  library.find(cubin_, "nvrtcGetCUBIN");
  library.find(ptx_size_, "nvrtcGetPTXSize");
  library.find(ptx_, "nvrtcGetPTX");
}

const Nvrtc& Nvrtc::get(const char* function) {
  static const Nvrtc instance(function);
  return instance;
}

std::string Nvrtc::name() const {
  int major = 0;
  int minor = 0;
  version_(&major, &minor);
  return text("NVRTC ", major, '.', minor);
}

void Nvrtc::require(const char* function, nvrtcResult result) const {
  if (result == NVRTC_SUCCESS) return;
  detail::fail(function, error_string_(result),
               result == NVRTC_ERROR_OUT_OF_MEMORY ? HL_ERROR_OUT_OF_MEMORY : HL_ERROR_DEVICE);
}

int Nvrtc::architecture_for(const char* function, int capability) const {
  int count = 0;
  require(function, architecture_count_(&count));
  std::vector<int> ascending(count);
  require(function, architectures_(ascending.data()));
  const auto newer = std::ranges::upper_bound(ascending, capability);
  if (newer == ascending.begin()) {
    detail::fail(function, text(name(), " does not compile for sm_", capability),
                 HL_ERROR_UNSUPPORTED);
  }
  return *std::prev(newer);
}

Nvrtc::Result Nvrtc::compile(const char* function, const std::string& source,
                             const std::vector<detail::EmbeddedFile>& headers,
                             const std::string& kernel, int capability) const {
  std::vector<const char*> paths;
  std::vector<const char*> contents;
  for (const detail::EmbeddedFile& header : headers) {
    paths.push_back(header.path);
    contents.push_back(header.contents);
  }
  nvrtcProgram program = nullptr;
  require(function, create_(&program, source.c_str(), "functor", static_cast<int>(paths.size()),
                            contents.data(), paths.data()));
  const std::unique_ptr<nvrtcProgram, decltype(destroy_)> owner(&program, destroy_);
  require(function, add_name_(program, kernel.c_str()));

  const int architecture = architecture_for(function, capability);
  const bool native = architecture == capability;
  const std::string target = text(native ? "-arch=sm_" : "-arch=compute_", architecture);
  const char* options[] = {target.c_str(), "-std=c++20", "-default-device", "-no-source-include",
                           "-w"};
  const nvrtcResult status = compile_(program, std::size(options), options);
  const auto fetch = [&](auto get_size, auto get) {
    size_t size = 0;
    require(function, get_size(program, &size));
    std::string bytes(size, '\0');
    require(function, get(program, bytes.data()));
    return bytes;
  };
  if (status == NVRTC_SUCCESS) {
    const char* symbol = nullptr;
    require(function, lowered_name_(program, kernel.c_str(), &symbol));
    return {native ? fetch(cubin_size_, cubin_) : fetch(ptx_size_, ptx_), symbol, {}};
  }
  const std::string log = fetch(log_size_, log_);
  if (status == NVRTC_ERROR_COMPILATION) return {{}, {}, log};
  detail::fail(function, text(error_string_(status), ": ", log.c_str()), HL_ERROR_DEVICE);
}

}  // namespace hl::gpu
