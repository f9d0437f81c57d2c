#include <string_view>

#include "hl/api/c/status.h"
#include "hl/ops/activation_choice.h"

hl_status hl_activation_named(hl_activation* out, const char* name) {
  return hl::api::guarded(__func__, [&](const char* function) {
#define HL_ENTRY(X, name, KIND, count) {#name, hl::activation::name{}},
    const std::pair<std::string_view, hl::Activation> catalogue[] = {HL_ACTIVATIONS(HL_ENTRY, )};
#undef HL_ENTRY
    HL_REQUIRE(out);
    HL_REQUIRE(name);
    std::string known;
    for (const auto& [entry, f] : catalogue) {
      if (entry == name) return void(*out = f);
      known.append(known.empty() ? "" : ", ").append(entry);
    }
    hl::detail::fail(function,
                     hl::detail::text("unknown activation \"", name, "\"; choose from ", known));
  });
}
