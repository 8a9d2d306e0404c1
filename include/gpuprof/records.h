// A trace's records as plain structs, for analyses of your own.
//
//   struct Blocks : gpuprof::RecordVisitor {
//     void OnKernel(const gpuprof::KernelRecord& kernel) override { total += kernel.grid[0]; }
//     std::uint64_t total = 0;
//   } blocks;
//   gpuprof::Status visited = gpuprof::Visit(trace, blocks);
//
// Visit gives what was recorded; CoverageOf says what was not. The views last while the Trace does.
// Later releases may add fields, enumerators and methods.
#pragma once

#include <gpuprof/filter.h>
#include <gpuprof/status.h>
#include <gpuprof/trace.h>
#include <gpuprof/version.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace gpuprof {

enum class Direction {
  kUnknown,
  kHostToDevice,
  kDeviceToHost,
  kDeviceToDevice,
  kHostToHost,
  kPeerToPeer
};
enum class MemoryKind {
  kUnknown,
  kPageable,
  kPinned,
  kDevice,
  kArray,
  kManaged,
  kDeviceStatic,
  kManagedStatic
};

struct Record {
  std::string_view host;
  std::uint32_t pid = 0;
  std::optional<int> rank;
  // Counted from the start of the trace. Absent where CUPTI gave no usable time.
  std::optional<std::int64_t> start_ns;
  std::optional<std::int64_t> duration_ns;
  std::uint32_t correlation = 0;  // shared by a call and its GPU work, within a process; or 0
  std::string_view range;         // the innermost range that it belongs to, if any
};

struct GpuRecord : Record {
  std::uint32_t device = 0;
  std::uint32_t stream = 0;
  std::uint64_t graph_node = 0;  // 0 outside CUDA graphs
};

struct KernelRecord : GpuRecord {
  std::string_view name;  // demangled
  std::string_view mangled_name;
  std::array<std::uint32_t, 3> grid{};
  std::array<std::uint32_t, 3> block{};
  std::uint32_t registers = 0;  // per thread
  std::uint32_t static_shared_bytes = 0;
  std::uint32_t dynamic_shared_bytes = 0;
};

// Sizes can be missing in a CUDA graph that was instantiated before gpuprof started.
struct CopyRecord : GpuRecord {
  std::optional<std::uint64_t> bytes;
  Direction direction = Direction::kUnknown;
  MemoryKind source = MemoryKind::kUnknown;
  MemoryKind target = MemoryKind::kUnknown;
};

struct MemsetRecord : GpuRecord {
  std::optional<std::uint64_t> bytes;
  std::optional<std::uint32_t> value;
  MemoryKind target = MemoryKind::kUnknown;
};

struct ApiCallRecord : Record {
  std::string_view name;  // as CUPTI gives it: "cudaMalloc_v3020"
  std::uint32_t thread = 0;
  std::uint32_t result = 0;
};

struct SyncRecord : Record {
  std::string_view type;  // "event", "stream_wait_event", "stream", "context" or "unknown"
  std::optional<std::uint32_t> stream;
};

struct AllocationRecord : Record {
  bool release = false;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  MemoryKind kind = MemoryKind::kUnknown;
  std::uint32_t device = 0;
  std::string_view label;
};

struct UnifiedMemoryRecord : Record {
  // "host_to_device", "device_to_host", "device_to_device", "cpu_fault", "gpu_fault", "thrashing",
  // "throttling" or "remote_map".
  std::string_view type;
  std::string_view cause;  // of a migration or remote map; for a fault, the kind of access
  std::uint64_t address = 0;
  std::optional<std::uint64_t> bytes;
  std::optional<std::uint64_t> faults;
  std::optional<std::uint64_t> instruction;  // the address of the code that faulted on the CPU
  std::string_view label;
};

// Here `range` is the parent.
struct RangeRecord : Record {
  std::string_view name;
  std::string_view domain;
  std::uint32_t thread = 0;
  std::optional<std::int64_t> number;
  bool mark = false;  // an NVTX mark: an instant
  bool open = false;  // it had not ended when recording did
  // The sums of its own calls of DeclareBytes and of DeclareFlops, if it made any.
  std::optional<std::uint64_t> declared_bytes{}, declared_flops{};
};

// An operating-system call that held up a thread, from `gpuprof run --osrt`.
struct OsCallRecord : Record {
  std::string_view name;  // such as "read"
  std::uint32_t thread = 0;
};

// One metric of a whole device, other processes' work included, over one sampling interval.
struct MetricSampleRecord : Record {
  std::uint32_t device = 0;
  std::string_view name;  // such as "dram_read_bytes"; docs/gpu-metrics.md lists them
  double value = 0;
};

// One hardware counter of one range, from ProfileCounters. `range` and the times are that range's.
struct CounterRecord : Record {
  std::string_view name;  // ncu's, such as "dram__bytes_read.sum"
  double value = 0;
};

// How often a function's warps were found at one line for one reason, between its times.
struct StallRecord : Record {
  std::string_view mangled_name;
  std::string_view file;  // empty without -lineinfo
  std::uint64_t line = 0;
  std::string_view reason;  // CUPTI's, such as "long_scoreboard"
  std::uint64_t samples = 0;
};

class RecordVisitor {
 public:
  virtual ~RecordVisitor() = default;
  virtual void OnKernel(const KernelRecord&) {}
  virtual void OnCopy(const CopyRecord&) {}
  virtual void OnMemset(const MemsetRecord&) {}
  virtual void OnApiCall(const ApiCallRecord&) {}
  virtual void OnSync(const SyncRecord&) {}
  virtual void OnAllocation(const AllocationRecord&) {}
  virtual void OnUnifiedMemory(const UnifiedMemoryRecord&) {}
  virtual void OnRange(const RangeRecord&) {}
  virtual void OnOsCall(const OsCallRecord&) {}
  virtual void OnMetricSample(const MetricSampleRecord&) {}
  virtual void OnCounter(const CounterRecord&) {}
  virtual void OnStall(const StallRecord&) {}
};

// Goes through the records kind by kind, and within a kind process by process. It fails if the
// trace holds no recording or the filter is bad.
[[nodiscard]] GPUPROF_API Status Visit(const Trace& trace, RecordVisitor& visitor,
                                       const Filter& filter = {});

}  // namespace gpuprof
