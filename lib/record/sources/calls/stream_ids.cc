#include "lib/record/sources/calls/stream_ids.h"

#include "lib/record/sources/calls/call_event.h"

namespace gpuprof::impl {

std::uint32_t StreamIds::Ask(Entry& entry, EventLog& log) const {
  const bool legacy = entry.stream == CU_STREAM_LEGACY;
  const bool per_thread = entry.stream == CU_STREAM_PER_THREAD;
  if (cupti_.GetStreamIdEx(entry.context, legacy ? nullptr : entry.stream, 0, &entry.id) !=
      CUPTI_SUCCESS) {
    entry = {};
    return 0;
  }
  // Asking a capturing stream for its id would invalidate the capture, so that waits for its next
  // use.
  const RelaxedCaptureMode relaxed(queries_);
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  const bool answered = queries_.is_capturing(entry.stream, &capture);
  const bool idle = answered && capture == CU_STREAM_CAPTURE_STATUS_NONE;
  // This is the only sign of a capture that began before CUPTI attached, and Detach must know of
  // it.
  int none = 0;
  if (answered && !idle) facts_.open_captures.compare_exchange_strong(none, 1);
  unsigned long long cuda_id = 0;
  const bool has_cuda_id = idle && queries_.stream_id(entry.stream, &cuda_id);

  const std::uint32_t id = entry.id;
  const auto flags = static_cast<std::uint8_t>((legacy || per_thread ? CallEvent::kIsDefault : 0) |
                                               (has_cuda_id ? CallEvent::kHasCudaId : 0));
  const char* name = facts_.stream_names.Of(legacy ? nullptr : entry.stream);
  const bool described =
      idle && Append(log, {0, cuda_id, 0, 0, id, 0, CallEvent::kStream, flags}, &name);
  if (!described) entry = {};
  return id;
}

}  // namespace gpuprof::impl
