#include "lib/record/bench/cache_flusher.h"

#include <cuda.h>

#include <string>
#include <thread>

#include "absl/cleanup/cleanup.h"

namespace gpuprof::impl {

Status CacheFlusher::Failure(const char* call, int result) const {
  const bool no_room = result == CUDA_ERROR_OUT_OF_MEMORY;
  return {no_room ? StatusCode::kResourceExhausted : StatusCode::kInternal,
          "The L2 cache could not be flushed: " + driver_.DescribeFailure(call, result),
          no_room ? "Leave as much device memory free as the cache holds."
                  : "Fix that GPU error first."};
}

Status CacheFlusher::Flush(const LiveContext& context, Deadline deadline) {
  if (context.l2_bytes == 0) {
    return {StatusCode::kUnsupported,
            "The driver gives no size for the L2 cache of device " +
                std::to_string(context.device) + ".",
            "Flush it in the set-up callable instead."};
  }
  // On the caller's thread, so that a Session around the timing sees the call behind the memset.
  if (const int result = driver_.Call("cuCtxPushCurrent_v2", context.handle); result != 0)
    return Failure("cuCtxPushCurrent", result);
  const absl::Cleanup pop = [&] {
    CUcontext popped = nullptr;
    driver_.Call("cuCtxPopCurrent_v2", &popped);
  };
  return FlushCurrent(context, deadline);
}

Status CacheFlusher::FlushCurrent(const LiveContext& context, Deadline deadline) {
  if (buffers_.count(context.id) == 0) {
    CUdeviceptr buffer = 0;
    if (const int result = driver_.Call("cuMemAlloc_v2", &buffer, context.l2_bytes); result != 0)
      return Failure("cuMemAlloc", result);
    buffers_[context.id] = buffer;
  }
  const CUdeviceptr buffer = buffers_[context.id];
  constexpr unsigned char kZero = 0;
  int result =
      driver_.Call("cuMemsetD8Async", buffer, kZero, context.l2_bytes, CU_STREAM_PER_THREAD);
  if (result != CUDA_SUCCESS) return Failure("cuMemsetD8Async", result);
  // Polled, since a synchronize call would have no deadline.
  while ((result = driver_.Call("cuStreamQuery", CU_STREAM_PER_THREAD)) == CUDA_ERROR_NOT_READY) {
    if (Passed(deadline)) {
      return {StatusCode::kDeadlineExceeded, "The L2 cache was not flushed by the deadline.",
              "Let earlier GPU work end first, or raise GPUPROF_DEADLINE."};
    }
    std::this_thread::yield();
  }
  return result == CUDA_SUCCESS ? Status() : Failure("cuStreamQuery", result);
}

void CacheFlusher::Release(const std::vector<LiveContext>& contexts) {
  for (const LiveContext& context : contexts) {
    const auto buffer = buffers_.find(context.id);
    if (buffer == buffers_.end()) continue;
    if (driver_.Call("cuCtxPushCurrent_v2", context.handle) != CUDA_SUCCESS) continue;
    driver_.Call("cuMemFree_v2", CUdeviceptr{buffer->second});
    CUcontext popped = nullptr;
    driver_.Call("cuCtxPopCurrent_v2", &popped);
  }
  buffers_.clear();
}

}  // namespace gpuprof::impl
