// The callbacks and records that an application's launches, copies and allocations would make.

#include <cuda.h>

#include <map>
#include <mutex>
#include <string_view>
#include <thread>
#include <tuple>

#include "tests/standin/api_call.h"
#include "tests/standin/state.h"

namespace standin {
namespace {

// The driver call through which a runtime call does its work.
const char* DriverCallOf(const char* call) {
  static const auto& twins = *new std::map<std::string_view, const char*>{
      {"cudaLaunchKernel", "cuLaunchKernel"},
      {"cudaLaunchKernelExC", "cuLaunchKernelEx"},
      {"cudaLaunchCooperativeKernel", "cuLaunchCooperativeKernel"},
      {"cudaMemcpy", "cuMemcpy"},
      {"cudaMemcpyAsync", "cuMemcpyAsync"},
      {"cudaMemcpyBatchAsync", "cuMemcpyAsync"},
      {"cudaMemset", "cuMemsetD8_v2"},
      {"cudaMemsetAsync", "cuMemsetD8Async"},
      {"cudaMalloc", "cuMemAlloc_v2"},
      {"cudaMallocManaged", "cuMemAllocManaged"},
      {"cudaMallocAsync", "cuMemAllocAsync"},
      {"cudaMallocHost", "cuMemHostAlloc"},
      {"cudaHostAlloc", "cuMemHostAlloc"},
      {"cudaHostRegister", "cuMemHostRegister_v2"},
      {"cudaFree", "cuMemFree_v2"},
      {"cudaFreeAsync", "cuMemFreeAsync"},
      {"cudaFreeHost", "cuMemFreeHost"},
      {"cudaHostUnregister", "cuMemHostUnregister"}};
  const auto twin = twins.find(call);
  return twin == twins.end() ? call : twin->second;
}

const char* RuntimeCallOf(const char* call) { return DriverCallOf(call) == call ? nullptr : call; }

template <class T>
T Work(CUpti_ActivityKind kind, const Origin& origin, std::int64_t delay_ns,
       std::int64_t duration_ns) {
  auto work = Blank<T>(kind);
  work.start = origin.launched_ns + static_cast<std::uint64_t>(delay_ns);
  work.end = work.start + static_cast<std::uint64_t>(duration_ns);
  work.contextId = CurrentContextId();
  work.streamId = origin.stream;
  const bool has_id = TheMachine().ids_without_call_kinds || Enabled(kRuntimeKind);
  work.correlationId = has_id ? origin.correlation : 0;
  work.graphId = static_cast<std::uint32_t>(origin.graph_node >> 32);
  work.graphNodeId = origin.graph_node;
  return work;
}

void EmitMemory(CUpti_ActivityMemoryOperationType operation, int memory, std::uint64_t address,
                std::uint64_t bytes, Stream stream, std::uint32_t correlation) {
  auto record = Blank<CUpti_ActivityMemory3>(CUPTI_ACTIVITY_KIND_MEMORY2);
  record.memoryOperationType = operation;
  record.memoryKind = static_cast<CUpti_ActivityMemoryKind>(memory);
  record.correlationId = correlation;
  record.address = address;
  record.bytes = bytes;
  record.streamId = stream == nullptr ? UINT32_MAX : StreamId(stream);
  record.timestamp = Now();
  Emit(&record);
}

void Sleep(std::int64_t ns) { std::this_thread::sleep_for(std::chrono::nanoseconds(ns)); }

}  // namespace

void Call(const char* name, int result) { ApiCall(name).set_result(result); }

const Function* FunctionOf(const Kernel& kernel) {
  static auto& mutex = *new std::mutex;
  static auto& functions = *new std::map<std::tuple<std::string, int, int>, Function>;
  const std::lock_guard lock(mutex);
  const Function function{kernel.name, kernel.blocks_per_sm, kernel.local_bytes};
  return &functions
              .try_emplace({function.name, function.blocks_per_sm, function.local_bytes}, function)
              .first->second;
}

void EmitKernel(const Kernel& kernel, const Origin& origin) {
  auto record = Work<CUpti_ActivityKernel9>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, origin,
                                            kernel.delay_ns, kernel.duration_ns);
  record.name = kernel.stale_name != nullptr ? kernel.stale_name : FunctionOf(kernel)->name.c_str();
  record.gridX = kernel.grid[0];
  record.gridY = kernel.grid[1];
  record.gridZ = kernel.grid[2];
  record.blockX = kernel.block[0];
  record.blockY = kernel.block[1];
  record.blockZ = kernel.block[2];
  record.dynamicSharedMemory = kernel.dynamic_shared_bytes;
  record.registersPerThread = static_cast<std::uint16_t>(kernel.registers);
  record.clusterX = static_cast<std::uint32_t>(kernel.cluster_blocks);
  record.clusterY = record.clusterZ = kernel.cluster_blocks == 0 ? 0 : 1;
  record.maxActiveClusters = static_cast<std::uint32_t>(kernel.max_clusters);
  record.queued = record.start;
  if (kernel.running || kernel.skipped) record.start = record.end = 0;
  const std::int64_t hold_ns = kernel.holds ? kernel.delay_ns + kernel.duration_ns : 0;
  if (!LosingKernels()) Emit(&record, kernel.running, hold_ns);
}

void Launch(const Kernel& kernel) {
  CUlaunchConfig config{};
  config.blockDimX = static_cast<unsigned>(kernel.block[0]);
  config.blockDimY = static_cast<unsigned>(kernel.block[1]);
  config.blockDimZ = static_cast<unsigned>(kernel.block[2]);
  config.sharedMemBytes = static_cast<unsigned>(kernel.dynamic_shared_bytes);
  config.hStream = reinterpret_cast<CUstream>(kernel.stream);
  const std::uint64_t function = Word(FunctionOf(kernel));
  Parameters parameters = {function,
                           0,
                           std::uint64_t{config.blockDimX} << 32,
                           std::uint64_t{config.blockDimZ} << 32 | config.blockDimY,
                           config.sharedMemBytes,
                           Word(kernel.stream)};
  const char* driver_call = DriverCallOf(kernel.call);
  if (std::string_view(driver_call) == "cuLaunchKernelEx") parameters = {Word(&config), function};

  NestedCalls call(RuntimeCallOf(kernel.call), driver_call, parameters, kernel.name);
  const int result = ContextError() != 0 ? ContextError() : kernel.result;
  call.set_result(result);
  if (result != 0 || CaptureNode(kernel.stream)) return;
  const std::uint64_t node = kernel.graph == 0 ? 0 : std::uint64_t{kernel.graph} << 32 | 1;
  EmitKernel(kernel, {call.correlation(), StreamId(kernel.stream), node});
}

void CapturedLaunch() {
  const ApiCall call("cudaLaunchKernel");
  NotifyResource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
}

void EmitTransfer(const Transfer& transfer, const Origin& origin) {
  const std::int64_t hold_ns = transfer.holds ? transfer.delay_ns + transfer.duration_ns : 0;
  const auto emit_copy = [&](auto record) {
    record.copyKind = static_cast<std::uint8_t>(transfer.kind);
    record.bytes = transfer.bytes;
    record.srcKind = static_cast<std::uint8_t>(transfer.source_memory);
    record.dstKind = static_cast<std::uint8_t>(transfer.target_memory);
    Emit(&record, false, hold_ns);
  };
  if (transfer.kind == 0) {
    auto memset = Work<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, origin, transfer.delay_ns,
                                              transfer.duration_ns);
    memset.bytes = transfer.bytes;
    memset.memoryKind = static_cast<std::uint16_t>(transfer.target_memory);
    Emit(&memset, false, hold_ns);
  } else if (transfer.kind == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP) {
    auto peer = Work<CUpti_ActivityMemcpyPtoP4>(CUPTI_ACTIVITY_KIND_MEMCPY2, origin,
                                                transfer.delay_ns, transfer.duration_ns);
    peer.dstDeviceId = 1;
    emit_copy(peer);
  } else {
    auto copy = Work<CopyRecord>(CUPTI_ACTIVITY_KIND_MEMCPY, origin, transfer.delay_ns,
                                 transfer.duration_ns);
    copy.copies = transfer.copies;
    emit_copy(copy);
  }
}

void Submit(const Transfer& transfer) {
  const char* runtime_call = RuntimeCallOf(transfer.call);
  if (transfer.bytes == 0 && runtime_call != nullptr) {
    const ApiCall call(runtime_call, {0, 0, 0, static_cast<std::uint64_t>(transfer.kind)});
    return;
  }
  const NestedCalls call(runtime_call, DriverCallOf(transfer.call),
                         {0, 0, transfer.bytes, Word(transfer.stream)});
  if (transfer.bytes == 0 || CaptureNode(transfer.stream)) return;
  EmitTransfer(transfer, {call.correlation(), StreamId(transfer.stream)});
  Sleep(transfer.wait_ns);
}

void Copy(int kind, std::uint64_t bytes) { Submit({kind, bytes}); }

void Allocate(const char* call, int memory, std::uint64_t address, std::uint64_t bytes,
              Stream stream) {
  const NestedCalls calls(RuntimeCallOf(call), DriverCallOf(call), {});
  EmitMemory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION, memory, address, bytes, stream,
             calls.correlation());
}

void Free(const char* call, int memory, std::uint64_t address, std::uint64_t bytes, Stream stream,
          std::int64_t wait_ns) {
  const NestedCalls calls(RuntimeCallOf(call), DriverCallOf(call), {address});
  Sleep(wait_ns);
  if (address == 0) return;
  EmitMemory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE, memory, address, bytes, stream,
             calls.correlation());
}

void AllocateManaged(std::uint64_t address, std::uint64_t bytes) {
  Allocate("cuMemAllocManaged", CUPTI_ACTIVITY_MEMORY_KIND_MANAGED, address, bytes);
}

void Prefetch(Stream stream) {
  const NestedCalls call("cudaMemPrefetchAsync", "cuMemPrefetchAsync", {0, 0, 0, Word(stream)});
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
  const NestedCalls call(start ? "cudaProfilerStart" : "cudaProfilerStop",
                         start ? "cuProfilerStart" : "cuProfilerStop", {});
}

void FatalError(const char* message) {
  const std::pair<CUptiResult, const char*> state(CUPTI_ERROR_UNKNOWN, message);
  Notify(6, 1, &state);
}

}  // namespace standin
