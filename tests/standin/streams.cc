// Streams, contexts, captures and waits.

#include <cuda.h>

#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "tests/standin/api_call.h"

namespace standin {

struct StreamState {
  std::uint32_t id = 0;
  std::atomic<bool> capturing{false};
};

namespace {

constexpr std::uint32_t kFirstLegacyStream = 7;
// CUDA's ids and CUPTI's drift apart.
constexpr std::uint64_t kCudaIdAhead = 1000;

std::atomic<std::uint32_t> last_stream{12};
std::atomic<int> open_captures{0};
std::atomic<int> invalidated{0};
std::atomic<int> context_error{0};
thread_local std::uint32_t context = 1;

bool IsMade(Stream stream) { return Word(stream) > Word(CU_STREAM_PER_THREAD); }

void Wait(const char* runtime, const char* driver, CUpti_ActivitySynchronizationType type,
          std::uint32_t stream_id, Stream stream, std::int64_t wait_ns) {
  NestedCalls call(runtime, driver, {Word(stream)});
  auto record = Blank<CUpti_ActivitySynchronization>(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION);
  record.start = Now();
  std::this_thread::sleep_for(std::chrono::nanoseconds(wait_ns));
  record.end = Now();
  record.type = type;
  record.correlationId = call.correlation();
  record.contextId = context;
  record.streamId = stream_id;
  Emit(&record);
  call.set_result(context_error);
}

}  // namespace

Stream StreamWithId(std::uint32_t id) {
  static auto& mutex = *new std::mutex;
  static auto& streams = *new std::list<StreamState>;
  const std::lock_guard lock(mutex);
  streams.emplace_back().id = id;
  return &streams.back();
}

Stream PerThreadStream() { return reinterpret_cast<Stream>(CU_STREAM_PER_THREAD); }

Stream CreateStream() {
  const NestedCalls call("cudaStreamCreate", "cuStreamCreate", {});
  return StreamWithId(++last_stream);
}

void DestroyStream(Stream stream) {
  const NestedCalls call("cudaStreamDestroy", "cuStreamDestroy_v2", {Word(stream)});
  NotifyResource(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING);
}

std::uint32_t StreamId(Stream stream) {
  thread_local const std::uint32_t own = ++last_stream;
  if (IsMade(stream)) return stream->id;
  return stream == PerThreadStream() ? own : kFirstLegacyStream + (context - 1) * (1 << 20);
}

std::uint64_t CudaIdOf(Stream stream) { return StreamId(stream) + kCudaIdAhead * (1 << 20); }

void BeginCapture(Stream stream) {
  const NestedCalls call("cudaStreamBeginCapture", "cuStreamBeginCapture_v2", {Word(stream)});
  stream->capturing = true;
  ++open_captures;
}

void EndCapture(Stream stream) {
  const NestedCalls call("cudaStreamEndCapture", "cuStreamEndCapture", {Word(stream)});
  stream->capturing = false;
  --open_captures;
}

bool CaptureNode(Stream stream) {
  if (!IsMade(stream) || !stream->capturing) return false;
  NotifyResource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
  return true;
}

void InvalidateCaptures() { invalidated += open_captures; }
int CapturesInvalidated() { return invalidated; }

std::uint32_t CurrentContextId() { return context; }
void UseContext(std::uint32_t id) { context = id; }

void DestroyContext(const char* call) {
  const ApiCall destroy(call);
  NotifyResource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
}

void KillContext(int error) { context_error = error; }
int ContextError() { return context_error; }

void SyncStream(Stream stream, std::int64_t wait_ns) {
  Wait("cudaStreamSynchronize", "cuStreamSynchronize",
       CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE, StreamId(stream), stream, wait_ns);
}

void SyncDevice(std::int64_t wait_ns) {
  Wait("cudaDeviceSynchronize", "cuCtxSynchronize",
       CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE, UINT32_MAX, nullptr, wait_ns);
}

void SyncEvent(std::int64_t wait_ns) {
  Wait("cudaEventSynchronize", "cuEventSynchronize",
       CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE, UINT32_MAX, nullptr, wait_ns);
}

void WaitForEvent(Stream stream) {
  Wait("cudaStreamWaitEvent", "cuStreamWaitEvent",
       CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT, StreamId(stream), stream, 0);
}

void RecordEvent(Stream stream) {
  const NestedCalls call("cudaEventRecord", "cuEventRecord", {0, Word(stream)});
}

}  // namespace standin

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUptiResult cuptiGetStreamIdEx(CUcontext, CUstream stream, uint8_t, uint32_t* id) {
  *id = standin::StreamId(reinterpret_cast<standin::Stream>(stream));
  return CUPTI_SUCCESS;
}
CUptiResult cuptiGetContextId(CUcontext context, uint32_t* id) {
  *id = static_cast<uint32_t>(standin::Word(context));
  return CUPTI_SUCCESS;
}
CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  const auto stream = reinterpret_cast<standin::Stream>(handle);
  const bool capturing = standin::IsMade(stream) && stream->capturing;
  *status = capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}
CUresult cuStreamGetId(CUstream handle, unsigned long long* id) {
  const auto stream = reinterpret_cast<standin::Stream>(handle);
  if (standin::IsMade(stream) && stream->capturing) {
    ++standin::invalidated;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  }
  *id = standin::CudaIdOf(stream);
  return CUDA_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
