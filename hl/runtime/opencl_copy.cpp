#include "hl/runtime/opencl_copy.h"

namespace hl::opencl {
namespace {

using Triple = cl::array<size_t, 3>;

struct Side {
  BufferPlace place;  // It has no buffer for host memory.
  size_t pitch;

  bool in_buffer() const { return place.buffer() != nullptr; }
  Triple origin() const { return {place.offset % pitch, place.offset / pitch, 0}; }
};

void copy_between_buffers(Queue& queue, const Side& to, const Side& from, const Triple& region) {
  const cl::Buffer& source = from.place.buffer;
  const cl::Buffer& target = to.place.buffer;
  if (region[1] == 1) {
    queue.commands.enqueueCopyBuffer(source, target, from.place.offset, to.place.offset, region[0]);
  } else if (source() == target()) {
    // Within one buffer OpenCL wants equal pitches, and drivers differ on what overlaps.
    const cl::Buffer spare(queue.device->context, CL_MEM_READ_WRITE, region[0] * region[1]);
    const Side packed{BufferPlace{spare}, region[0]};
    copy_between_buffers(queue, packed, from, region);
    copy_between_buffers(queue, to, packed, region);
  } else {
    queue.commands.enqueueCopyBufferRect(source, target, from.origin(), to.origin(), region,
                                         from.pitch, 0, to.pitch, 0);
  }
}

}  // namespace

void copy_rows(const char* function, Queue& queue, detail::ByteRows rows) {
  rows.join_if_packed();
  const auto side = [&](const char* name, const void* address, int64_t pitch) {
    Side found{{}, static_cast<size_t>(pitch)};
    if (find_buffer(address)) {
      found.place = queue.locate(function, name, address, (rows.rows - 1) * pitch + rows.row_bytes);
    }
    return found;
  };
  const Side to = side("to", rows.to, rows.to_pitch);
  const Side from = side("from", rows.from, rows.from_pitch);
  const Triple region = {static_cast<size_t>(rows.row_bytes), static_cast<size_t>(rows.rows), 1};
  const cl::CommandQueue& commands = queue.commands;
  if (to.in_buffer() && from.in_buffer()) {
    copy_between_buffers(queue, to, from, region);
  } else if (to.in_buffer() && rows.rows == 1) {
    commands.enqueueWriteBuffer(to.place.buffer, CL_TRUE, to.place.offset, region[0], rows.from);
  } else if (to.in_buffer()) {
    commands.enqueueWriteBufferRect(to.place.buffer, CL_TRUE, to.origin(), Triple{}, region,
                                    to.pitch, 0, from.pitch, 0, rows.from);
  } else if (from.in_buffer() && rows.rows == 1) {
    commands.enqueueReadBuffer(from.place.buffer, CL_TRUE, from.place.offset, region[0], rows.to);
  } else if (from.in_buffer()) {
    commands.enqueueReadBufferRect(from.place.buffer, CL_TRUE, from.origin(), Triple{}, region,
                                   from.pitch, 0, to.pitch, 0, rows.to);
  } else {
    rows.copy_on_host();
  }
}

}  // namespace hl::opencl
