#pragma once

#include <nvrtc.h>

#include <string>

#include "hl/core/embedded_file.h"

namespace hl::gpu {

/// CUDA's run-time compiler, which is loaded on first use.
class Nvrtc {
 public:
  static const Nvrtc& get(const char* function);

  /// With its version.
  std::string name() const;

  struct Result {
    std::string code;    // Empty if the source has errors.
    std::string symbol;  // The kernel's name in the code.
    std::string log;
  };

  /// `kernel` names the instance of a template to compile. The code is machine code, or PTX for a
  /// device that is newer than NVRTC.
  Result compile(const char* function, const std::string& source,
                 const std::vector<detail::EmbeddedFile>& headers, const std::string& kernel,
                 int capability) const;

 private:
  explicit Nvrtc(const char* function);

  void require(const char* function, nvrtcResult result) const;
  /// The newest that NVRTC knows, up to `capability`.
  int architecture_for(const char* function, int capability) const;

  decltype(&nvrtcVersion) version_ = nullptr;
  decltype(&nvrtcGetErrorString) error_string_ = nullptr;
  decltype(&nvrtcGetNumSupportedArchs) architecture_count_ = nullptr;
  decltype(&nvrtcGetSupportedArchs) architectures_ = nullptr;
  decltype(&nvrtcCreateProgram) create_ = nullptr;
  decltype(&nvrtcDestroyProgram) destroy_ = nullptr;
  decltype(&nvrtcAddNameExpression) add_name_ = nullptr;
  decltype(&nvrtcGetLoweredName) lowered_name_ = nullptr;
  decltype(&nvrtcCompileProgram) compile_ = nullptr;
  decltype(&nvrtcGetProgramLogSize) log_size_ = nullptr;
  decltype(&nvrtcGetProgramLog) log_ = nullptr;
  decltype(&nvrtcGetCUBINSize) cubin_size_ = nullptr;
  decltype(&nvrtcGetCUBIN) cubin_ = nullptr;
  decltype(&nvrtcGetPTXSize) ptx_size_ = nullptr;
  decltype(&nvrtcGetPTX) ptx_ = nullptr;
};

}  // namespace hl::gpu
