#include "hl/runtime/profile.h"

#include <algorithm>
#include <iomanip>

namespace hl::detail {
namespace {

// With more calls in flight than this, the next waits for the oldest.
constexpr size_t kMaxPending = 4096;

}  // namespace

std::unique_ptr<hl_event> Profile::start(const char* function) {
  if (backend_.capturing(function)) return nullptr;
  const std::lock_guard lock(mutex_);
  if (pending_.size() >= kMaxPending) count_oldest(function);
  return recorded_event(function);
}

void Profile::finish(const char* function, std::unique_ptr<hl_event> start, double bytes) {
  const std::lock_guard lock(mutex_);
  pending_.push_back({function, bytes, std::move(start), recorded_event(function)});
}

std::vector<hl_profile_row> Profile::rows(const char* function) {
  const std::lock_guard lock(mutex_);
  while (!pending_.empty()) count_oldest(function);
  std::vector<hl_profile_row> rows;
  rows.reserve(rows_.size());
  for (const auto& [name, row] : rows_) rows.push_back(row);
  std::ranges::sort(rows, [](auto& a, auto& b) { return a.seconds > b.seconds; });
  return rows;
}

std::string Profile::table(const char* function) {
  const auto line = [](auto name, auto... figures) {
    return text(std::fixed, std::setprecision(3), std::left, std::setw(44), name, std::right) +
           (text(std::fixed, std::setprecision(3), ' ', std::setw(12), figures) + ...) + '\n';
  };
  std::string table = line("op", "calls", "total ms", "us a call", "GB/s");
  for (const hl_profile_row& row : rows(function)) {
    table += line(row.name, row.calls, row.seconds * 1e3,
                  row.seconds * 1e6 / static_cast<double>(row.calls),
                  row.seconds > 0 ? row.bytes / row.seconds / 1e9 : 0);
  }
  return table;
}

void Profile::reset() {
  const std::lock_guard lock(mutex_);
  pending_.clear();
  rows_.clear();
}

std::unique_ptr<hl_event> Profile::recorded_event(const char* function) {
  if (spare_events_.empty()) spare_events_.push_back(backend_.make_event(function));
  std::unique_ptr<hl_event> event = std::move(spare_events_.back());
  spare_events_.pop_back();
  event->record(function);
  return event;
}

void Profile::count_oldest(const char* function) {
  Timed call = std::move(pending_.front());
  pending_.pop_front();
  call.end->synchronize(function);
  const double seconds = call.end->seconds_since(function, *call.start);
  hl_profile_row& row = rows_[call.name];
  row = {call.name, row.calls + 1, row.seconds + seconds, row.bytes + call.bytes};
  spare_events_.push_back(std::move(call.start));
  spare_events_.push_back(std::move(call.end));
}

}  // namespace hl::detail
