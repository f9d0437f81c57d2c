#include "hl/distributed/mpi_transport.h"

#include <algorithm>

#include "hl/core/dtype.h"

namespace hl::distributed {
namespace {

using detail::fail;
using detail::text;

// MPI counts in int, and some implementations count the bytes so too.
constexpr int64_t kPieceBytes = int64_t{1} << 30;

enum Field { kWithdrawnRank, kCall, kSetting, kRows, kCols, kDtype };

void check(const char* function, int status) {
  if (status == MPI_SUCCESS) return;
  char message[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(status, message, &length);
  fail(function, message, HL_ERROR_DEVICE);
}

// At other times, MPI answers a call by ending the process.
bool is_running() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

void check_running(const char* function) {
  if (!is_running()) fail(function, "MPI has not been initialised, or has been finalised");
}

// Calls move(address, elements) for each piece.
template <class Move>
void in_pieces(const char* function, void* data, int64_t count, int element_size, Move move) {
  const int64_t most = kPieceBytes / element_size;
  for (int64_t done = 0; done < count; done += most) {
    check(function, move(static_cast<char*>(data) + done * element_size,
                         static_cast<int>(std::min(most, count - done))));
  }
}

}  // namespace

MpiTransport::MpiTransport(const char* function, MPI_Comm callers) {
  check_running(function);
  if (callers == MPI_COMM_NULL) fail(function, "communicator is MPI_COMM_NULL");
  int joins_two_groups = 0;
  check(function, MPI_Comm_test_inter(callers, &joins_two_groups));
  if (joins_two_groups != 0) fail(function, "communicator is an inter-communicator");
  check(function, MPI_Comm_rank(callers, &rank_));
  check(function, MPI_Comm_size(callers, &size_));
  check(function, MPI_Comm_dup(callers, &communicator_));
  MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_RETURN);
}

MpiTransport::~MpiTransport() {
  if (is_running() && others_may_join_teardown()) MPI_Comm_free(&communicator_);
}

void MpiTransport::sum(const char* function, void* data, int64_t count, hl_dtype dtype) {
  MPI_Datatype type = dtype == HL_F32 ? MPI_FLOAT : (dtype == HL_F64 ? MPI_DOUBLE : MPI_INT);
  in_pieces(function, data, count, detail::size_of(dtype), [&](void* piece, int elements) {
    return MPI_Allreduce(MPI_IN_PLACE, piece, elements, type, MPI_SUM, communicator_);
  });
}

void MpiTransport::broadcast(const char* function, void* data, int64_t bytes, int root) {
  in_pieces(function, data, bytes, 1, [&](void* piece, int piece_bytes) {
    return MPI_Bcast(piece, piece_bytes, MPI_BYTE, root, communicator_);
  });
}

void MpiTransport::agree(const char* function, const Signature& own) {
  const Range range =
      range_of(function, {-1, own.call, own.setting, own.x.rows, own.x.cols, own.x.dtype});
  if (const int64_t rank = range.most[kWithdrawnRank]; rank >= 0) {
    fail(function, text("the call failed on rank ", rank));
  }
  constexpr const char* kSettings[] = {"whether ctx is on a GPU", "reduction", "root"};
  const std::pair<Field, const char*> named[] = {{kCall, "the function that they call"},
                                                 {kSetting, kSettings[own.call]},
                                                 {kRows, "x.rows"},
                                                 {kCols, "x.cols"},
                                                 {kDtype, "x.dtype"}};
  for (const auto& [field, name] : named) {
    if (range.least[field] == range.most[field]) continue;
    const bool is_number =
        field == kRows || field == kCols || (field == kSetting && own.call == Signature::broadcast);
    fail(function,
         text("the ranks differ in ", name,
              is_number ? text(", from ", range.least[field], " to ", range.most[field]) : ""));
  }
}

void MpiTransport::withdraw(const char* function) { range_of(function, {rank_}); }

// The least of some values is minus the most of their negatives, so one exchange finds both.
MpiTransport::Range MpiTransport::range_of(const char* function, const Fields& own) {
  check_running(function);
  const auto negated = [](Fields fields) {
    for (int64_t& field : fields) field = -field;
    return fields;
  };
  Range range{negated(own), own};
  check(function,
        MPI_Allreduce(MPI_IN_PLACE, &range, 2 * kFields, MPI_INT64_T, MPI_MAX, communicator_));
  return {negated(range.least), range.most};
}

}  // namespace hl::distributed
