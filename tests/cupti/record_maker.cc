// Lays one record of each kind out in a release's newest structs. cupti_versions.sh compiles it
// with each release's headers. Every byte that is not set is 0xEE, so that a field read from the
// wrong place shows.

#include <cupti_activity.h>

#include <cstdint>
#include <cstring>
#include <vector>

#ifndef NEWEST_Kernel
#define NEWEST_Kernel CUpti_ActivityKernel9
#define NEWEST_Memcpy CUpti_ActivityMemcpy5
#define NEWEST_MemcpyPtoP CUpti_ActivityMemcpyPtoP4
#define NEWEST_Memset CUpti_ActivityMemset4
#define NEWEST_Memory CUpti_ActivityMemory3
#define NEWEST_Synchronization CUpti_ActivitySynchronization
#define NEWEST_UnifiedMemoryCounter CUpti_ActivityUnifiedMemoryCounter2
#endif

namespace {

std::vector<std::uint8_t*> ends;

template <class T>
T& Next(CUpti_ActivityKind kind) {
  auto* record = static_cast<T*>(std::memset(ends.back(), 0xEE, sizeof(T)));
  ends.push_back(ends.back() + sizeof(T));
  record->kind = kind;
  return *record;
}

template <class T>
T& Work(CUpti_ActivityKind kind) {
  T& work = Next<T>(kind);
  work.start = 2000;
  work.end = 2500;
  work.deviceId = 3;
  work.contextId = 1;
  work.streamId = 7;
  work.correlationId = 11;
  work.graphNodeId = 99;
  return work;
}

}  // namespace

extern "C" std::size_t MakeRecords(std::uint8_t* buffer) {
  ends = {buffer};
  auto& kernel = Work<NEWEST_Kernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  kernel.name = "_Z1kv";
  kernel.gridX = 1, kernel.gridY = 2, kernel.gridZ = 3, kernel.blockX = 4, kernel.blockY = 5,
  kernel.blockZ = 6;
  kernel.registersPerThread = 40, kernel.staticSharedMemory = 128, kernel.dynamicSharedMemory = 256;

  auto& copy = Work<NEWEST_Memcpy>(CUPTI_ACTIVITY_KIND_MEMCPY);
  copy.bytes = 1000, copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
  copy.srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
  copy.dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  auto& peer = Work<NEWEST_MemcpyPtoP>(CUPTI_ACTIVITY_KIND_MEMCPY2);
  peer.bytes = 2000, peer.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
  auto& set = Work<NEWEST_Memset>(CUPTI_ACTIVITY_KIND_MEMSET);
  set.bytes = 3000, set.value = 5, set.memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED;

  auto& call = Next<CUpti_ActivityAPI>(CUPTI_ACTIVITY_KIND_RUNTIME);
  call.cbid = 211, call.start = 1000, call.end = 1100, call.threadId = 42, call.correlationId = 11,
  call.returnValue = 0;
  auto& sync = Next<NEWEST_Synchronization>(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION);
  sync.type = CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE, sync.start = 3000,
  sync.end = 3100, sync.streamId = CUPTI_INVALID_STREAM_ID;
  auto& memory = Next<NEWEST_Memory>(CUPTI_ACTIVITY_KIND_MEMORY2);
  memory.memoryOperationType = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
  memory.memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED;
  memory.address = 0x4000, memory.bytes = 8192, memory.timestamp = 500, memory.deviceId = 3;
  auto& um = Next<NEWEST_UnifiedMemoryCounter>(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
  um.counterKind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
  um.flags = CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_PREFETCH;
  um.address = 0x5000, um.value = 4096, um.start = 2100, um.end = 2200, um.dstId = 3;
  return static_cast<std::size_t>(ends.back() - buffer);
}

// Steps by the headers' sizes, for a release whose library cannot be called.
extern "C" CUptiResult NextRecord(std::uint8_t*, std::size_t, CUpti_Activity** record) {
  std::size_t next = 0;
  while (*record != nullptr && ends[next++] != reinterpret_cast<std::uint8_t*>(*record)) {
  }
  *record = reinterpret_cast<CUpti_Activity*>(ends[next]);
  return next + 1 < ends.size() ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}
