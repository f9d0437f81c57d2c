#include "hl/runtime/isa.h"

#include <atomic>

#include "hl/core/argument.h"

namespace hl::cpu {
namespace {

// Zero, the baseline, until this initialiser has run.
std::atomic<Isa> chosen_isa{best_isa()};

}  // namespace

const char* name(Isa isa) {
  if (isa == Isa::avx512) return "avx512";
  return isa == Isa::avx2 ? "avx2" : "baseline";
}

Isa best_isa() noexcept {
#ifdef __x86_64__
  __builtin_cpu_init();
  // Every processor with AVX2 has F16C, which older compilers cannot ask for by name.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return avx512 ? Isa::avx512 : Isa::avx2;
  }
#endif
  return Isa::baseline;
}

Isa isa() { return chosen_isa.load(std::memory_order_relaxed); }

void set_isa(Isa isa) {
  if (isa > best_isa()) {
    detail::fail("hl::cpu::set_isa", std::string("isa is ") + name(isa) +
                                         ", but this processor goes up to " + name(best_isa()));
  }
  chosen_isa.store(isa, std::memory_order_relaxed);
}

}  // namespace hl::cpu
