#include "hl/cpu/reducer.h"

#include <cstring>

#include "hl/cpu/workers.h"

namespace hl::cpu {

void Reducer::merge_parts(char* partials, int64_t parts, int64_t states) const {
  const int64_t part_bytes = bytes_for(states);
  parallel_for(workers_for(parts * part_bytes), detail::ceil_div(states, kLanes),
               [&](int /*worker*/, int64_t begin, int64_t end) {
                 char* first = partials + bytes_for(begin * kLanes);
                 for (int64_t step = 1; step < parts; step *= 2) {
                   for (int64_t part = 0; part + step < parts; part += 2 * step) {
                     merge(first + part * part_bytes, first + (part + step) * part_bytes,
                           (end - begin) * kLanes);
                   }
                 }
               });
}

void Reducer::copy_state(char* to, int64_t to_index, const char* from, int64_t from_index) const {
  const int64_t word = kernels_.word_bytes;
  const auto offset = [&](int64_t index) {
    return index / kLanes * bytes_for(kLanes) + index % kLanes * word;
  };
  for (int64_t done = 0; done < bytes_for(kLanes); done += kLanes * word) {
    char* target = to + offset(to_index) + done;
    const char* source = from + offset(from_index) + done;
    // A constant size makes the usual case one move.
    word == 4 ? std::memcpy(target, source, 4) : std::memcpy(target, source, word);
  }
}

void Reducer::place_state(char* to, int64_t to_index, int64_t count, const char* from,
                          int64_t from_index) const {
  const int64_t stop = to_index + 1 < count ? to_index + 1 : detail::round_up(count, kLanes);
  for (int64_t lane = to_index; lane < stop; ++lane) copy_state(to, lane, from, from_index);
}

}  // namespace hl::cpu
