#include "hl/runtime/scope.h"

#include <algorithm>

#include "hl/runtime/context.h"
#include "hl/runtime/threads.h"

namespace hl::detail {
namespace {

// An op that another calls is part of that one's time.
thread_local bool in_profiled_op = false;

}  // namespace

ContextScope::ContextScope(const char* function, hl_context& context) : context_(context) {
  if (context.place() != Place::cpu) previous_device_ = context.backend->enter(function);
  if (context.gpu >= 0) {
    target_ = &gpu::target();
    previous_target_ = *target_;
    *target_ = {context.stream.load(std::memory_order_relaxed), context.gpu};
  } else if (const int threads = context.threads.load(std::memory_order_relaxed); threads != 0) {
    previous_threads_ = cpu::exchange_threads(threads);
  }
}

ContextScope::~ContextScope() {
  if (target_ != nullptr) *target_ = previous_target_;
  if (previous_device_) context_.backend->leave(*previous_device_);
  if (previous_threads_ >= 0) cpu::exchange_threads(previous_threads_);
}

OpScope::OpScope(const char* function, hl_context& context)
    : ContextScope(function, context), function_(function) {
  if (Recorder* recorder = Recorder::of_thread()) {
    recorded_ = recorder->enter_op(function, context);
    recorder_.reset(recorder);
  }
  if (!context.profile.on() || in_profiled_op) return;
  start_ = context.profile.start(function).release();
  gpu::push_range(function);
  in_range_ = in_profiled_op = true;
}

OpScope::~OpScope() {
  if (!in_range_) return;
  in_profiled_op = false;
  gpu::pop_range();
  delete start_;
}

void OpScope::LeaveOp::operator()(Recorder* recorder) const noexcept { recorder->leave_op(); }

void OpScope::keep(std::function<void()> again, const std::vector<const void*>& addresses) {
  for (const void* address : addresses) recorder_->hold(address);
  recorder_->add(std::move(again));
}

void OpScope::stay_out_of_graphs() {
  if (recorder_ != nullptr) recorder_->pause(function_);
}

uint64_t OpScope::current_offset(uint64_t seed, uint64_t offset, uint64_t count) {
  stay_out_of_graphs();
  const Sequence positions{Counted::positions, seed};
  if (recorder_ != nullptr) recorder_->note_taken(positions, offset, count);
  return offset + Replay::skipped(positions);
}

int64_t OpScope::current_step(const void* state, int64_t step) {
  stay_out_of_graphs();
  const Sequence steps{Counted::steps, reinterpret_cast<uintptr_t>(state)};
  if (recorder_ != nullptr) recorder_->note_taken(steps, step, 1);
  return step + static_cast<int64_t>(std::min<uint64_t>(Replay::skipped(steps), INT64_MAX - step));
}

void OpScope::count(double bytes) {
  context_.profile.finish(function_, std::unique_ptr<hl_event>(std::exchange(start_, nullptr)),
                          bytes);
}

}  // namespace hl::detail
