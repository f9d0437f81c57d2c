#include "hl/api/c/view_list.h"

#include <algorithm>

#include "hl/runtime/context.h"

namespace hl::api {

using detail::Argument;

namespace {

using Numbered = std::vector<std::pair<Argument, int>>;

// Whether they are blocks of one matrix that share no column. They are in order of address.
bool in_separate_columns(const Numbered& all) {
  const auto tall = std::ranges::find_if(all, [](const auto& one) { return one.first.rows > 1; });
  if (tall == all.end()) return false;
  const int64_t pitch = tall->first.ld * tall->first.element_size;
  std::vector<std::pair<int64_t, int64_t>> columns;
  for (const auto& [matrix, number] : all) {
    if (matrix.rows > 1 && matrix.ld * matrix.element_size != pitch) return false;
    const int64_t first = (matrix.begin() - all[0].first.begin()) % pitch;
    columns.emplace_back(first, first + matrix.cols * matrix.element_size);
  }
  std::ranges::sort(columns);
  const auto meet = [](const auto& a, const auto& b) { return a.second > b.first; };
  return columns.back().second <= pitch &&
         std::adjacent_find(columns.begin(), columns.end(), meet) == columns.end();
}

}  // namespace

ViewList::ViewList(OpCall& call, const char* name, const hl_view* views, int count, bool written)
    : function_(call.function), name_(name) {
  call.check_scalar("count", count, count >= 0, "0 or more");
  if (count > 0 && views == nullptr) fail_null(function_, name);
  views_.assign(views, views + count);
  for (int i = 0; i < count; ++i) {
    check(i, [&](const Argument& matrix) {
      check_matrix(function_, matrix, true);
      if (call.place == Place::gpu && !matrix.empty())
        call.context.check_reachable(function_, matrix);
      for (int k = 0; k < (written ? call.count : call.outputs); ++k) {
        check_apart(function_, call.arguments[k], matrix);
      }
    });
    call.further_bytes += argument(i).bytes();
    if (call.scope.recorded()) call.further_data.push_back(views[i].data);
  }
  if (written) check_all_apart();
}

ViewList::Named::Named(const ViewList& list, int index)
    : data(detail::text(list.name_, '[', index, ']')),
      rows(data + ".rows"),
      cols(data + ".cols"),
      ld(data + ".ld"),
      names{data.c_str(), rows.c_str(), cols.c_str(), ld.c_str()},
      argument(detail::argument_of(list.function_, list.views_[index], names)) {}

// In order of address, a matrix can meet only those that start before its end.
void ViewList::check_all_apart() const {
  Numbered all;
  all.reserve(views_.size());
  for (int i = 0; i < static_cast<int>(views_.size()); ++i) {
    if (!argument(i).empty()) all.emplace_back(argument(i), i);
  }
  std::ranges::sort(all, [](const auto& a, const auto& b) {
    return std::pair(a.first.begin(), a.second) < std::pair(b.first.begin(), b.second);
  });
  if (in_separate_columns(all)) return;
  for (auto one = all.begin(); one != all.end(); ++one) {
    for (auto next = one + 1; next != all.end() && next->first.begin() < one->first.end(); ++next) {
      if (!overlap(one->first, next->first)) continue;
      fail_overlap(function_, Named(*this, one->second).argument,
                   Named(*this, next->second).argument);
    }
  }
}

}  // namespace hl::api
