// The records that an application's CUDA calls would make.

#include <cupti_driver_cbid.h>
#include <unistd.h>

#include <atomic>
#include <vector>

#include "tests/standin/state.h"

namespace standin {
namespace {

std::atomic<std::uint32_t> last_correlation{1000};

// An API call, from its construction to its destruction.
class ApiCall {
 public:
  explicit ApiCall(std::pair<CUpti_CallbackDomain, std::uint32_t> callback)
      : record_(Blank<CUpti_ActivityAPI>(callback.first == CUPTI_CB_DOMAIN_RUNTIME_API
                                             ? CUPTI_ACTIVITY_KIND_RUNTIME
                                             : CUPTI_ACTIVITY_KIND_DRIVER)) {
    Init();
    record_.cbid = callback.second;
    record_.threadId = static_cast<std::uint32_t>(gettid());
    record_.correlationId = ++last_correlation;
    record_.start = Now();
    traced_ = Enabled(record_.kind);
  }
  ApiCall(const ApiCall&) = delete;
  ApiCall& operator=(const ApiCall&) = delete;
  ~ApiCall() {
    record_.end = Now();
    if (traced_) Emit(&record_);
  }

  template <class T>
  [[nodiscard]] T Work(CUpti_ActivityKind kind, std::int64_t duration_ns) const {
    auto work = Blank<T>(kind);
    work.start = Now();
    work.end = work.start + static_cast<std::uint64_t>(duration_ns);
    work.contextId = 1;
    work.streamId = 7;
    work.correlationId = correlation();
    return work;
  }
  [[nodiscard]] std::uint32_t correlation() const { return record_.correlationId; }

 private:
  CUpti_ActivityAPI record_;
  bool traced_;
};

void NotifyCall(std::uint32_t driver_id, std::uint32_t correlation) {
  CUpti_CallbackData data{};
  data.correlationId = correlation;
  for (const CUpti_ApiCallbackSite site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
    data.callbackSite = site;
    Notify(CUPTI_CB_DOMAIN_DRIVER_API, driver_id, &data);
  }
}

}  // namespace

void Call(const char* name) { const ApiCall call(CallbackOf(name)); }

void Launch(const Kernel& kernel) {
  static const auto launch = CallbackOf("cudaLaunchKernel");
  const ApiCall call(launch);
  auto record =
      call.Work<CUpti_ActivityKernel9>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, kernel.duration_ns);
  record.name = kernel.name;
  record.gridX = record.gridY = record.gridZ = record.blockY = record.blockZ = 1;
  record.blockX = 32;
  record.graphNodeId = record.graphId = kernel.graph;
  record.queued = record.start;
  if (kernel.running) record.start = record.end = 0;
  if (!LosingKernels()) Emit(&record, kernel.running);
}

void CapturedLaunch() {
  const ApiCall call(CallbackOf("cudaLaunchKernel"));
  Notify(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, nullptr);
}

void Copy(int kind, std::uint64_t bytes) {
  const ApiCall call(CallbackOf("cudaMemcpy"));
  const auto emit = [&](auto record) {
    record.copyKind = static_cast<std::uint8_t>(kind);
    record.bytes = bytes;
    Emit(&record);
  };
  if (kind != CUPTI_ACTIVITY_MEMCPY_KIND_PTOP)
    return emit(call.Work<CUpti_ActivityMemcpy5>(CUPTI_ACTIVITY_KIND_MEMCPY, 500));
  auto peer = call.Work<CUpti_ActivityMemcpyPtoP4>(CUPTI_ACTIVITY_KIND_MEMCPY2, 500);
  peer.dstDeviceId = 1;
  emit(peer);
}

void AllocateManaged(std::uint64_t address, std::uint64_t bytes) {
  const ApiCall call(CallbackOf("cuMemAllocManaged"));
  NotifyCall(CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged, call.correlation());
  auto record = Blank<CUpti_ActivityMemory3>(CUPTI_ACTIVITY_KIND_MEMORY2);
  record.memoryOperationType = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;
  record.memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED;
  record.correlationId = call.correlation();
  record.address = address;
  record.bytes = bytes;
  record.timestamp = Now();
  Emit(&record);
}

void UnifiedMemory(int counter, std::uint64_t address, std::uint64_t value, std::uint32_t flags) {
  Init();
  auto record =
      Blank<CUpti_ActivityUnifiedMemoryCounter2>(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
  record.counterKind = static_cast<CUpti_ActivityUnifiedMemoryCounterKind>(counter);
  record.address = address;
  record.value = value;
  record.flags = flags;
  record.start = Now();
  record.end = counter == 3 || counter == 5 || counter == 7 ? 0 : record.start + 100;
  Emit(&record);
}

void UnknownRecord(int kind) {
  const auto record = Blank<CUpti_ActivityAPI>(static_cast<CUpti_ActivityKind>(kind));
  Emit(&record);
}

void ProfilerApi(bool start) {
  Init();
  NotifyCall(
      start ? CUPTI_DRIVER_TRACE_CBID_cuProfilerStart : CUPTI_DRIVER_TRACE_CBID_cuProfilerStop,
      ++last_correlation);
}

void FatalError(const char* message) {
  const std::pair<CUptiResult, const char*> state(CUPTI_ERROR_UNKNOWN, message);
  Notify(6, 1, &state);
}

std::int64_t Flood(std::int64_t at_least) {
  const auto fill = [](std::uint8_t* memory, std::size_t size, void* launches) {
    static const char* const kNames[] = {"_Z7forwardPf", "_Z8backwardPf", "_Z6updatePf"};
    static std::uint64_t noise = 1;
    auto call = Blank<CUpti_ActivityAPI>(CUPTI_ACTIVITY_KIND_RUNTIME);
    auto kernel = Blank<CUpti_ActivityKernel9>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    call.cbid = CallbackOf("cudaLaunchKernel").second;
    call.threadId = static_cast<std::uint32_t>(gettid());
    const std::size_t count = size / (sizeof call + sizeof kernel);
    call.correlationId = last_correlation.fetch_add(static_cast<std::uint32_t>(count));
    // Times are as noisy as real ones. The calls overlap, to fit into the time that this takes.
    const std::uint64_t now = Now();
    for (std::size_t i = 0; i < count; ++i, memory += sizeof call + sizeof kernel) {
      noise = noise * 6364136223846793005 + 1442695040888963407;
      kernel.correlationId = ++call.correlationId;
      call.start = now + i;
      call.end = call.start + (noise >> 54);
      kernel.start = call.end + (noise >> 44 & 1023);
      kernel.end = kernel.start + 800 + (noise >> 36 & 224);
      kernel.name = kNames[i % 3];
      std::memcpy(memory, &kernel, sizeof kernel);
      std::memcpy(memory + sizeof kernel, &call, sizeof call);
    }
    *static_cast<std::int64_t*>(launches) += static_cast<std::int64_t>(count);
    return count * (sizeof call + sizeof kernel);
  };
  Init();
  std::int64_t launches = 0;
  while (launches < at_least) DeliverDirectly(fill, &launches);
  return launches;
}

}  // namespace standin
