// The facts of nsys's SQLite schema that the importer and the exporter share.
#pragma once

#include <cstdint>

namespace gpuprof::impl::nsys {

inline constexpr char kKernels[] = "CUPTI_ACTIVITY_KIND_KERNEL";
inline constexpr char kCopies[] = "CUPTI_ACTIVITY_KIND_MEMCPY";
inline constexpr char kMemsets[] = "CUPTI_ACTIVITY_KIND_MEMSET";
inline constexpr char kCalls[] = "CUPTI_ACTIVITY_KIND_RUNTIME";
inline constexpr char kSyncs[] = "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION";
inline constexpr char kAllocations[] = "CUDA_GPU_MEMORY_USAGE_EVENTS";
inline constexpr char kCpuFaults[] = "CUDA_UM_CPU_PAGE_FAULT_EVENTS";
inline constexpr char kGpuFaults[] = "CUDA_UM_GPU_PAGE_FAULT_EVENTS";
inline constexpr char kNvtx[] = "NVTX_EVENTS";
inline constexpr char kOsCalls[] = "OSRT_API";
// gpuprof's additions.
inline constexpr char kCoverage[] = "GPUPROF_COVERAGE";
inline constexpr char kOtherUm[] = "GPUPROF_UM_EVENTS";
inline constexpr char kLabels[] = "GPUPROF_MEMORY_LABELS";
inline constexpr char kTrace[] = "GPUPROF_TRACE";
// In META_DATA_EXPORT: "true" if that table was to be filled.
inline constexpr char kTraceKey[] = "GPUPROF_HOLDS_TRACE";

enum NvtxEvent { kMark = 34, kThreadName = 39, kPushPop = 59, kStartEnd = 60, kDomain = 75 };
enum CallClass { kDriverClass = 1, kOsClass = 27, kBacktraceClass = 67 };
inline constexpr std::uint32_t kFirstMigrationKind = 11;

// A global id is a machine, a process and a thread.
inline constexpr int kIdBits = 24;
inline constexpr std::int64_t kIdMask = (1 << kIdBits) - 1;
inline std::uint32_t ThreadOf(std::int64_t global_id) {
  return static_cast<std::uint32_t>(global_id & kIdMask);
}

// nsys puts "unknown" last where CUPTI puts it first.
inline constexpr std::uint32_t kMemoryKinds = 8;
inline std::uint32_t FromMemoryKind(std::uint32_t kind) {
  return kind < kMemoryKinds - 1 ? kind + 1 : 0;
}
inline std::uint32_t ToMemoryKind(std::uint32_t kind) {
  return kind > 0 && kind < kMemoryKinds ? kind - 1 : kMemoryKinds - 1;
}

}  // namespace gpuprof::impl::nsys
