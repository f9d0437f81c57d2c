#include "hl/cuda/text_program.h"

#include <algorithm>

#include "hl/core/embedded_file.h"
#include "hl/cuda/kernel_args.h"
#include "hl/cuda/nvrtc.h"
#include "hl/ops/text_source.h"
#include "hl/runtime/code_cache.h"

namespace hl::gpu {
namespace {

using detail::c_type_of;
using detail::text;
using detail::TextCall;

struct KernelName {
  const char* header;
  const char* before;  // The functor's types go between these two.
  const char* after;
};

// By TextKernel.
constexpr KernelName kKernels[] = {{"apply_kernel", "apply_kernel<hl::gpu::Tiling::aligned, ", ">"},
                                   {"apply_kernel", "apply_kernel<hl::gpu::Tiling::flat, ", ">"},
                                   {"apply_kernel", "apply_kernel<hl::gpu::Tiling::by_row, ", ">"},
                                   {"row_reduce_kernel", "tiny_row_kernel<", ">"},
                                   {"row_reduce_kernel", "short_row_kernel<", ">"},
                                   {"row_reduce_kernel", "row_kernel<", ", true>"},
                                   {"row_reduce_kernel", "row_kernel<", ", false>"},
                                   {"column_reduce_kernel", "column_kernel<", ", true>"},
                                   {"column_reduce_kernel", "column_kernel<", ", false>"}};

const char* element_type_of(hl_dtype dtype) {
  if (dtype == HL_F16) return "hl::half";
  return dtype == HL_BF16 ? "hl::bfloat16" : c_type_of(dtype);
}

// The engines read the roles from the parameters' types, as for any functor.
std::string elementwise_functor(const TextCall& call) {
  std::string parameters;
  std::string arguments;
  for (int i = 0; i < call.count; ++i) {
    const bool input = call.text->parameters[i].role == detail::Role::input;
    parameters += text(i > 0 ? ", " : "", c_type_of(call.dtypes[i]), input ? " x" : "& x", i);
    arguments += text("&x", i, ", ");
  }
  return text("struct hl_functor { hl_scalars p; HL_FUNCTION void operator()(", parameters,
              ") const { hl_body(", arguments, "p.at); } };\n");
}

std::string aggregate_functor(const TextCall& call) {
  return text(R"(struct hl_aggregate {
  hl_scalars p;
  HL_FUNCTION hl_state init() const {
    hl_state state{};
    hl_init(&state, p.at);
    return state;
  }
  template <class Value>
  HL_FUNCTION hl_state operator()(hl_state state, Inputs<Value> x, int index) const {
    hl_state one = init();
    hl_map(&one, &x.a, )",
              call.count == 3 ? "&x.b, " : "", R"(index, p.at);
    return merge(state, one);
  }
  HL_FUNCTION hl_state merge(hl_state state, hl_state other) const {
    hl_merge(&state, other, p.at);
    return state;
  }
  HL_FUNCTION void save(hl_result& out, hl_state state, int count) const {
    hl_finish(&out, state, count, p.at);
  }
};
using hl_functor = TextReduction<hl_aggregate, )",
              element_type_of(call.dtypes[0]), ", ", element_type_of(call.dtypes[1]), ", ",
              call.count - 1, ">;\nstatic_assert(sizeof(hl_state) == ", call.state_bytes(), ");\n");
}

std::string source_of(const TextCall& call, const KernelName& kernel) {
  const bool aggregate = call.text->is_aggregate();
  return text("#include \"hl/cuda/", kernel.header,
              ".cuh\"\n#include \"hl/cuda/text_prelude.cuh\"\nnamespace hl::user {\n",
              detail::text_declarations(call),
              aggregate ? aggregate_functor(call) : elementwise_functor(call),
              "static_assert(sizeof(hl_functor) <= ", sizeof(call.scalars), ");\n",
              detail::text_definitions(call), "}\n");
}

std::string instance_of(const TextCall& call, const KernelName& kernel) {
  std::string name = text("hl::gpu::", kernel.before, "hl::user::hl_functor");
  for (int i = 0; i < call.count && !call.text->is_aggregate(); ++i) {
    name += text(", ", element_type_of(call.dtypes[i]));
  }
  return name + kernel.after;
}

std::vector<detail::EmbeddedFile> headers() {
  std::vector<detail::EmbeddedFile> all = detail::embedded_cuda_files();
  for (const char* standard :
       {"cuda/std/cstdint", "cuda/std/limits", "cuda/std/type_traits", "cuda/std/utility"}) {
    all.push_back({standard, "#include \"hl/cuda/text_std.cuh\"\n"});
  }
  return all;
}

// Two builds of one version of hl may differ in them.
size_t hash_of_headers() {
  std::string joined;
  for (const detail::EmbeddedFile& file : headers()) joined += file.contents;
  return std::hash<std::string>{}(joined);
}

}  // namespace

int pack_width(const TextCall& call) {
  int widest = 1;
  for (int i = call.text->is_aggregate() ? 1 : 0; i < call.count; ++i) {
    widest = std::max(widest, detail::size_of(call.dtypes[i]));
  }
  return kPackBytes / widest;
}

TextModule compile_text(const TextCall& call, TextKernel kernel, int capability) {
  static const size_t headers_hash = hash_of_headers();
  const Nvrtc& nvrtc = Nvrtc::get(call.function);
  const KernelName& name = kKernels[static_cast<int>(kernel)];
  const std::string source = source_of(call, name);
  const std::string instance = instance_of(call, name);
  const std::string key =
      text(nvrtc.name(), ' ', capability, ' ', headers_hash, ' ', instance, '\n', source);
  if (const std::optional<std::string> cached = detail::read_cached_code(key)) {
    const size_t end = cached->find('\n');
    return {cached->substr(0, end), cached->substr(end + 1)};
  }
  const Nvrtc::Result result =
      nvrtc.compile(call.function, source, headers(), instance, capability);
  if (result.code.empty()) detail::fail_to_compile(call, nvrtc.name(), result.log);
  detail::write_cached_code(key, result.symbol + '\n' + result.code);
  return {result.symbol, result.code};
}

}  // namespace hl::gpu
