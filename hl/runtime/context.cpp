#include "hl/runtime/context.h"

#include <charconv>
#include <cstdlib>

namespace hl::detail {
namespace {

std::optional<int> number_after(std::string_view prefix, const std::string& name) {
  if (!name.starts_with(prefix)) return std::nullopt;
  const char* end = name.data() + name.size();
  int number = -1;
  const bool whole = std::from_chars(name.data() + prefix.size(), end, number).ptr == end;
  return whole && number >= 0 ? std::optional(number) : std::nullopt;
}

// `source` is where the name came from.
std::unique_ptr<Backend> open_named(const char* function, const char* source,
                                    const std::string& name) {
  if (name == "cpu") return cpu::open_backend();
  if (name == "cuda") return gpu::open_backend(function, gpu::kMostFreeMemory);
  if (name == "opencl") return opencl::open_backend(function, opencl::kFirstGpu);
  if (const auto index = number_after("cuda:", name)) return gpu::open_backend(function, *index);
  if (const auto index = number_after("opencl:", name))
    return opencl::open_backend(function, *index);
  fail(function,
       text(source, " is \"", name, "\"; it must be auto, cpu, cuda, cuda:N, opencl or opencl:N"));
}

std::unique_ptr<Backend> open(const char* function, const std::string& name) {
  if (name != "auto") return open_named(function, "device", name);
  const char* chosen = std::getenv("HL_DEVICE");
  if (chosen != nullptr && *chosen != '\0' && chosen != name) {
    return open_named(function, "HL_DEVICE", chosen);
  }
  try {
    return gpu::open_backend(function, gpu::kMostFreeMemory);
  } catch (const Error&) {
    return cpu::open_backend();
  }
}

}  // namespace

void Temporary::release_quietly(hl_context& context, void* block) noexcept {
  try {
    const ContextScope scope("", context);
    context.memory.release("", block);
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace hl::detail

using hl::detail::Argument;
using hl::detail::ContextScope;
using hl::detail::refuse_while_recording;

hl_context::hl_context(const char* function, const std::string& name)
    : hl_context(hl::detail::open(function, name)) {}

hl_context::hl_context(std::unique_ptr<hl::detail::Backend> opened)
    : backend(std::move(opened)),
      device(backend->device()),
      gpu(device.place == hl::Place::gpu ? device.index : -1),
      stream(backend->own_stream()),
      memory(*backend),
      profile(*backend),
      recordings(*this) {}

hl_context::~hl_context() {
  // The caller's stream may be gone, with work still queued on it.
  const bool was_callers = stream.exchange(backend->own_stream()) != backend->own_stream();
  recordings.drop_all();
  try {
    const ContextScope scope("", *this);
    if (was_callers && !memory.empty()) backend->drain("");
    memory.release_all("");
  } catch (...) {  // NOLINT(bugprone-empty-catch): the device is lost, and its memory with it.
  }
}

void hl_context::set_stream(const char* function, hl::gpu::Stream next) {
  refuse_while_recording(function, *this, "change the stream");
  if (next == stream) return;
  const ContextScope scope(function, *this);
  backend->hand_over(function, next);
  stream = next;
}

void hl_context::wait_for(const char* function, hl_context& other) {
  if (&other == this) return;
  for (const hl_context* one : {this, &other}) {
    refuse_while_recording(function, *one, "involve a second context");
  }
  if (other.place() == hl::Place::cpu || (other.device == device && other.stream == stream)) return;
  const ContextScope own_scope(function, *this);
  const bool capturing = backend->capturing(function);
  std::unique_ptr<hl_event> queued;
  {
    const ContextScope scope(function, other);
    // A graph cannot wait for work outside it, nor the other way round.
    if (other.backend->capturing(function) != capturing) return;
    queued = other.backend->make_event(function);
    queued->record(function);
  }
  backend->wait_for(function, *queued);
}

void hl_context::zero(const char* function, void* block, size_t bytes) {
  hl::detail::OpScope scope(function, *this);
  if (bytes > 0) backend->zero(function, block, bytes);
  if (scope.recorded()) scope.keep([=, this] { zero(function, block, bytes); }, {block});
}

void hl_context::transfer(const char* function, const Argument& to, const Argument& from,
                          bool wait) {
  check_matrix(function, to, true);
  check_matrix(function, from, true);
  check_shape(function, from, to.rows, to.cols);
  if (wait) refuse_while_recording(function, *this, "wait for a copy to or from the host");
  hl::detail::OpScope scope(function, *this);
  if (!to.empty() && !same_elements(to, from)) {
    check_apart(function, to, from);
    const int64_t size = to.element_size;
    const auto pitch = [&](const Argument& matrix) {
      return (to.rows > 1 ? matrix.ld : to.cols) * size;
    };
    backend->copy(function,
                  {static_cast<char*>(const_cast<void*>(to.data)), pitch(to),
                   static_cast<const char*>(from.data), pitch(from), to.rows, to.cols * size});
    scope.finish([&] { return 2 * to.bytes(); });
    if (scope.recorded()) {
      scope.keep([=, this] { transfer(function, to, from, false); }, {to.data, from.data});
    }
  }
  if (wait) backend->synchronize(function);
}
