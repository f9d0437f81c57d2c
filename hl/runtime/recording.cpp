#include "hl/runtime/recording.h"

#include <algorithm>

#include "hl/runtime/context.h"
#include "hl/runtime/recordable.h"

namespace hl::detail {

thread_local Recorder* Recorder::current_ = nullptr;
thread_local const Replay* Replay::current_ = nullptr;

Recorder::Recorder(const char* function, hl_context& context, hl_recording& recording)
    : context_(context), recording_(recording) {
  if (current_ != nullptr) fail(function, "this thread is recording already");
  const ContextScope scope(function, context);
  if (context.backend->capturing(function)) {
    fail(function, "the context's stream is being captured in a CUDA graph");
  }
  capture_ = context.backend->make_capture(function);
  resume(function);
  current_ = this;
}

Recorder::~Recorder() { current_ = nullptr; }

bool Recorder::enter_op(const char* function, const hl_context& context) {
  if (&context != &context_) {
    fail(function, "this thread is recording another context, so the call would not be replayed");
  }
  if (open_ops_ == 0) resume(function);
  if (capturing_) gpu::set_stream(capture_->stream());
  return open_ops_++ == 0;
}

// The caller's own kernels may come before the next op.
void Recorder::leave_op() noexcept {
  try {
    if (--open_ops_ == 0) resume("");
  } catch (...) {  // NOLINT(bugprone-empty-catch): the next op tries again, and reports it.
  }
}

gpu::Stream Recorder::stream() const {
  return capturing_ ? capture_->stream() : context_.stream.load();
}

void Recorder::resume(const char* function) {
  if (capture_ == nullptr || capturing_) return;
  capture_->begin(function);
  capturing_ = true;
}

void Recorder::pause(const char* function) {
  if (!std::exchange(capturing_, false)) return;
  gpu::set_stream(context_.stream);
  const Capture::Launch launch = capture_->end(function);
  if (!launch) return;
  launch(function);
  recording_.steps.emplace_back([launch, &context = context_] {
    constexpr const char* kName = "hl_replay";
    OpScope scope(kName, context);
    launch(kName);
    scope.finish([] { return 0.0; });
  });
}

void Recorder::add(std::function<void()> call) {
  if (!capturing_) recording_.steps.push_back(std::move(call));
}

void Recorder::note_taken(Sequence sequence, uint64_t first, uint64_t count) {
  const uint64_t end = first + std::min(count, UINT64_MAX - first);
  hl_recording::Taken& taken =
      recording_.taken.try_emplace(sequence, hl_recording::Taken{first, end}).first->second;
  taken = {std::min(taken.first, first), std::max(taken.end, end)};
}

void Recorder::note_rebinding(const void* block) noexcept {
  const auto is_block = [block](const auto& allocated) { return allocated.second == block; };
  rebound_ = rebound_ || (block != nullptr && std::ranges::none_of(allocated_by_size_, is_block));
}

void Recorder::check_replayable(const char* function) const {
  if (!rebound_) return;
  fail(function,
       "a matrix from before the recording was assigned, swapped or resized in it, which a replay "
       "could not repeat; use copy_from()");
}

bool Recorder::keeps_call(Place place) const {
  return open_ops_ > 0 || (place == Place::gpu && capturing_ && gpu::stream() == stream());
}

void Recorder::hold(const void* address) { context_.memory.hold(address, recording_.held_blocks); }

// A graph that allocates is slower to launch, and cannot leave a block to its next run. The host
// may write a pinned block at once, so those are not used twice.
void* Recorder::allocate(const char* function, hl_memory_kind kind, size_t bytes) {
  // An op that each replay calls anew gets its scratch memory anew.
  if (open_ops_ > 0 && !capturing_) return context_.memory.allocate(function, kind, bytes);
  const bool reusable = kind == HL_MEMORY_DEVICE && bytes > 0;
  for (auto [next, end] = allocated_by_size_.equal_range(bytes); reusable && next != end; ++next) {
    if (context_.memory.revive(next->second)) return next->second;
  }
  const ContextScope uncaptured(function, context_);
  void* block = context_.memory.allocate(function, kind, bytes);
  hold(block);
  if (reusable) allocated_by_size_.emplace(bytes, block);
  return block;
}

Replay::Replay(hl_recording& recording)
    : recording_(recording), number_(++recording.replays), outer_(std::exchange(current_, this)) {}

Replay::~Replay() { current_ = outer_; }

uint64_t Replay::skipped(Sequence sequence) {
  if (current_ == nullptr) return 0;
  const hl_recording::Taken& taken = current_->recording_.taken.at(sequence);
  return (taken.end - taken.first) * current_->number_;
}

hl_recording* Recordings::record(const char* function, const std::function<void()>& calls) {
  auto recording = std::make_unique<hl_recording>();
  try {
    Recorder recorder(function, context_, *recording);
    // The calls before a failure take effect, as they do without a recording.
    std::exception_ptr failure;
    try {
      calls();
    } catch (...) {
      failure = std::current_exception();
    }
    const ContextScope scope(function, context_);
    recorder.pause(function);
    if (failure) std::rethrow_exception(failure);
    recorder.check_replayable(function);
  } catch (...) {
    const ContextScope scope(function, context_);
    context_.memory.let_go(function, recording->held_blocks);
    throw;
  }
  const std::lock_guard lock(mutex_);
  hl_recording* made = recording.get();
  all_.emplace(made, std::move(recording));
  return made;
}

void Recordings::replay(const char* function, hl_recording* recording) {
  if (Recorder::of_thread() != nullptr) fail(function, "this thread is recording");
  {
    const std::lock_guard lock(mutex_);
    check_known(function, recording);
  }
  const Replay replay(*recording);
  for (const std::function<void()>& step : recording->steps) step();
}

// The steps hold the caller's functors, whose destructors may call hl, so the lock is not held.
void Recordings::destroy(const char* function, hl_recording* recording) {
  if (recording == nullptr) return;
  std::unique_lock lock(mutex_);
  check_known(function, recording);
  const auto owned = all_.extract(recording);
  lock.unlock();
  const ContextScope scope(function, context_);
  context_.memory.let_go(function, recording->held_blocks);
}

void Recordings::check_known(const char* function, const hl_recording* recording) const {
  if (all_.count(recording) != 0) return;
  fail(function,
       text("recording is ", recording, ", which this context did not make, or has destroyed"));
}

void check_recordable(const char* function, Place place) {
  const Recorder* recorder = Recorder::of_thread();
  if (recorder == nullptr || recorder->keeps_call(place)) return;
  fail(function,
       "this thread is recording, and a call on pointers or plain views would not be replayed; "
       "pass hl::Matrix or hl::MatrixView");
}

void refuse_while_recording(const char* function, const hl_context& context, const char* deed) {
  if (Recorder::of_thread(context) == nullptr) return;
  fail(function, text("a recording cannot ", deed, "; do that before or after it"));
}

}  // namespace hl::detail
