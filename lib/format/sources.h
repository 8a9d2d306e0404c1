// The table of sources and record kinds. Masks, storage, decoding, sorting and trimming all follow
// from its rows.
//
// To add a source or a kind, append an enumerator to proto/gpuprof.proto, another to Source or
// Kind, and a row here. schema.cc does not compile while one of the three is missing.
#pragma once

#include <gpuprof/coverage.h>

#include <array>
#include <cstdint>
#include <iterator>
#include <optional>

#include "lib/format/shape.h"

namespace gpuprof::impl {

// Sources.

enum SourceGroup : std::uint32_t {
  kInOriginalFormat = 1,  // format 1.0 had it, so no later source is in this group
  kFromCupti = 2,
  kGpuWorkGroup = 4,
  kCallGroup = 8,
  kRangeGroup = 16,
  kUmGroup = 32,
  kMigrationGroup = 64,
  kFaultGroup = 128,
};

struct SourceRow {
  Source source;
  const char* key;   // "api_calls"
  const char* name;  // "API calls"
  std::uint32_t groups;
  bool on_by_default;
  const char* turn_on;  // the remedy for a trace that does not claim it
  const char* basis;    // for calling it complete
};

namespace source_rows {

inline constexpr std::uint32_t kActivity = kInOriginalFormat | kFromCupti;
inline constexpr std::uint32_t kUm = kActivity | kUmGroup;
inline constexpr char kRecord[] = "Record with gpuprof.";
inline constexpr char kCallsOn[] =
    "Unset GPUPROF_API, or call SetApiTracing(ApiTracing::kDefault).";
inline constexpr char kUmOn[] = "Unset GPUPROF_UM, or call SetUnifiedMemory(true).";
inline constexpr char kNvtxOn[] =
    "Use `gpuprof run`, or start the program with NVTX_INJECTION64_PATH set to "
    "PREFIX/lib/gpuprof/libgpuprof.so.";
inline constexpr char kNoneDropped[] = "No record was reported dropped.";
inline constexpr char kReconciled[] =
    "No record was reported dropped, and those that were traced agree with the API calls.";
inline constexpr char kCounterOn[] =
    "The counter was on, and no record was reported dropped. CUPTI offers no cross-check for it.";

inline constexpr SourceRow kSourceTable[] = {
    {Source::kKernels, "kernels", "kernels", kActivity | kGpuWorkGroup, true, kRecord, kReconciled},
    {Source::kCopies, "copies", "copies", kActivity | kGpuWorkGroup, true, kRecord, kReconciled},
    {Source::kMemsets, "memsets", "memsets", kActivity | kGpuWorkGroup, true, kRecord, kReconciled},
    {Source::kApiCalls, "api_calls", "API calls", kActivity | kCallGroup, true, kCallsOn,
     kNoneDropped},
    {Source::kSyncs, "syncs", "syncs", kActivity | kCallGroup, true, kCallsOn, kNoneDropped},
    {Source::kAllocations, "allocations", "allocations", kActivity, true, kRecord, kNoneDropped},
    {Source::kRanges, "ranges", "ranges", kInOriginalFormat | kRangeGroup, true, kRecord,
     kNoneDropped},
    {Source::kNvtx, "nvtx", "NVTX", kInOriginalFormat | kRangeGroup, true, kNvtxOn, kNoneDropped},
    {Source::kAttribution, "attribution", "attribution", kActivity | kCallGroup, true, kCallsOn,
     "All GPU work has its call, and the clock was steady."},
    {Source::kUmHostToDevice, "um_host_to_device", "host-to-device migrations",
     kUm | kMigrationGroup, true, kUmOn, kCounterOn},
    {Source::kUmDeviceToHost, "um_device_to_host", "device-to-host migrations",
     kUm | kMigrationGroup, true, kUmOn, kCounterOn},
    {Source::kUmCpuFaults, "um_cpu_faults", "CPU page faults", kUm | kFaultGroup, true, kUmOn,
     kCounterOn},
    {Source::kUmGpuFaults, "um_gpu_faults", "GPU page faults", kUm | kFaultGroup, true, kUmOn,
     kCounterOn},
    {Source::kUmThrashing, "um_thrashing", "thrashing", kUm, true, kUmOn, kCounterOn},
    {Source::kUmThrottling, "um_throttling", "throttling", kUm, true, kUmOn, kCounterOn},
    {Source::kUmRemoteMaps, "um_remote_maps", "remote maps", kUm, true, kUmOn, kCounterOn},
    {Source::kUmDeviceToDevice, "um_device_to_device", "device-to-device migrations",
     kUm | kMigrationGroup, true, kUmOn, kCounterOn},
    {Source::kOsCalls, "os_calls", "OS calls", 0, false, "Record with `gpuprof run --osrt`.",
     kNoneDropped},
    {Source::kGpuMetrics, "gpu_metrics", "GPU metrics", 0, false,
     "Record with `gpuprof run --gpu-metrics`, or call SetGpuMetrics.", kNoneDropped},
    {Source::kCounters, "counters", "counters", 0, false, "Record with gpuprof::ProfileCounters.",
     kNoneDropped},
    {Source::kHotLines, "hot_lines", "hot lines", 0, false,
     "Record with `gpuprof run --hot-lines`.", kNoneDropped},
};

}  // namespace source_rows

using source_rows::kSourceTable;
inline constexpr std::size_t kSourceCount = std::size(kSourceTable);

// Its row in the table, its number in a file, and its place in arrays of kSourceCount.
constexpr std::size_t IndexOf(Source source) { return static_cast<std::size_t>(source); }
constexpr const SourceRow& RowOf(Source source) { return kSourceTable[IndexOf(source)]; }

// A set of sources.
using Sources = std::uint64_t;
constexpr Sources Bit(Source source) { return Sources{1} << IndexOf(source); }

template <class Test>
constexpr Sources SourcesWhere(Test test) {
  Sources sources = 0;
  for (const SourceRow& row : kSourceTable) sources |= test(row) ? Bit(row.source) : 0;
  return sources;
}
constexpr Sources SourcesIn(SourceGroup group) {
  return SourcesWhere([group](const SourceRow& row) { return (row.groups & group) != 0; });
}

// For questions and gaps. A window must not claim it, since it grows with every new source.
inline constexpr Sources kAllSources = SourcesWhere([](const SourceRow&) { return true; });
inline constexpr Sources kDefaultSources =
    SourcesWhere([](const SourceRow& row) { return row.on_by_default; });
// The most that an importer, or a trace that does not name its sources, can be taken to hold.
inline constexpr Sources kOriginalSources = SourcesIn(kInOriginalFormat);
inline constexpr Sources kCuptiSources = SourcesIn(kFromCupti);
inline constexpr Sources kGpuWork = SourcesIn(kGpuWorkGroup);
inline constexpr Sources kCallSources = SourcesIn(kCallGroup);
inline constexpr Sources kRangeSources = SourcesIn(kRangeGroup);
inline constexpr Sources kUmSources = SourcesIn(kUmGroup);
inline constexpr Sources kMigrations = SourcesIn(kMigrationGroup);
inline constexpr Sources kUmFaults = SourcesIn(kFaultGroup);

// None for a type that a later format added.
constexpr std::optional<Source> SourceOfUmType(std::uint32_t type) {
  switch (type) {
    case kUmToDevice:
      return Source::kUmHostToDevice;
    case kUmToHost:
      return Source::kUmDeviceToHost;
    case kUmCpuFault:
      return Source::kUmCpuFaults;
    case kUmGpuFault:
      return Source::kUmGpuFaults;
    case kUmThrashing:
      return Source::kUmThrashing;
    case kUmThrottling:
      return Source::kUmThrottling;
    case kUmRemoteMap:
      return Source::kUmRemoteMaps;
    case kUmBetweenDevices:
      return Source::kUmDeviceToDevice;
    default:
      return std::nullopt;
  }
}
// `type` must be a UmType.
constexpr Source UmSource(std::uint32_t type) { return SourceOfUmType(type).value(); }

// Kinds.

enum class Kind {
  kKernel,
  kCopy,
  kMemset,
  kCall,
  kSync,
  kCapture,
  kAllocation,
  kUm,
  kLabel,
  kCallSite,
  kRange,
  kOsCall,
  kMetricSample,
  kCounter,
  kStall,
  kDeclaredWork,
  kGraphNode,
};

// Which of a Row's fields a kind uses, and so what the summarizer holds it as.
enum class Fields {
  kNarrow,  // times and a correlation id: an Event
  kWide,    // an address and a value too: a MemoryEvent
  kRange,   // times, its own id, its parent's and a number: a RangeEvent
};

// How a record finds its ranges.
enum class Join {
  kByCall,    // those of the call with its correlation id
  kByThread,  // those open on its shape's thread at its midpoint
  kByKernel,  // those of the kernels that it falls in, or else by time; for kUm only
  kByTime,    // those open on any thread at its start
  kItself,    // it is a range
};

// Which records a window keeps.
enum class Trim {
  kWithLaunch,     // those that it launched, whenever they ran
  kByMidpoint,     // those whose midpoint lies between its edges
  kUntilWorkEnds,  // those that start in it, or while work that it launched still runs
  kShorten,        // those that overlap it, cut to its edges; for ranges only
  kNever,          // all, since they describe other records
};

// How the summarizer sorts a kind.
enum class Order { kByStart, kByCorrelation };

// The source that a record counts toward; none for one that only describes other records.
using SourceOfShape = std::optional<Source> (*)(const Shape&);

struct KindRow {
  Kind kind;
  Fields fields;
  SourceOfShape source;  // for a narrow kind, the same for every shape
  Join join;
  Trim trim;
  Order order = Order::kByStart;
};

namespace kind_rows {

template <Source kSource>
constexpr std::optional<Source> Always(const Shape& /*shape*/) {
  return kSource;
}
constexpr std::optional<Source> NoSource(const Shape& /*shape*/) { return std::nullopt; }
constexpr std::optional<Source> ByUmType(const Shape& shape) { return SourceOfUmType(shape.type); }
constexpr std::optional<Source> ByRangeApi(const Shape& shape) {
  return (shape.flags & kRangeNvtx) != 0 ? Source::kNvtx : Source::kRanges;
}

inline constexpr KindRow kKindTable[] = {
    {Kind::kKernel, Fields::kNarrow, Always<Source::kKernels>, Join::kByCall, Trim::kWithLaunch},
    {Kind::kCopy, Fields::kNarrow, Always<Source::kCopies>, Join::kByCall, Trim::kWithLaunch},
    {Kind::kMemset, Fields::kNarrow, Always<Source::kMemsets>, Join::kByCall, Trim::kWithLaunch},
    {Kind::kCall, Fields::kNarrow, Always<Source::kApiCalls>, Join::kByThread, Trim::kByMidpoint,
     Order::kByCorrelation},
    {Kind::kSync, Fields::kNarrow, Always<Source::kSyncs>, Join::kByCall, Trim::kByMidpoint},
    {Kind::kCapture, Fields::kNarrow, NoSource, Join::kByThread, Trim::kNever},
    {Kind::kAllocation, Fields::kWide, Always<Source::kAllocations>, Join::kByCall,
     Trim::kByMidpoint},
    {Kind::kUm, Fields::kWide, ByUmType, Join::kByKernel, Trim::kUntilWorkEnds},
    {Kind::kLabel, Fields::kWide, NoSource, Join::kByTime, Trim::kNever},
    {Kind::kCallSite, Fields::kWide, NoSource, Join::kByCall, Trim::kNever, Order::kByCorrelation},
    {Kind::kRange, Fields::kRange, ByRangeApi, Join::kItself, Trim::kShorten},
    {Kind::kOsCall, Fields::kNarrow, Always<Source::kOsCalls>, Join::kByThread, Trim::kByMidpoint},
    {Kind::kMetricSample, Fields::kWide, Always<Source::kGpuMetrics>, Join::kByTime,
     Trim::kUntilWorkEnds},
    {Kind::kCounter, Fields::kWide, Always<Source::kCounters>, Join::kByTime, Trim::kNever},
    {Kind::kStall, Fields::kWide, Always<Source::kHotLines>, Join::kByTime, Trim::kNever},
    {Kind::kDeclaredWork, Fields::kWide, NoSource, Join::kByTime, Trim::kNever},
    {Kind::kGraphNode, Fields::kWide, NoSource, Join::kByThread, Trim::kNever},
};

}  // namespace kind_rows

using kind_rows::kKindTable;
inline constexpr std::size_t kKindCount = std::size(kKindTable);

// Its row in the table, its number in a file, and its place in arrays of kKindCount.
constexpr std::size_t IndexOf(Kind kind) { return static_cast<std::size_t>(kind); }
constexpr const KindRow& RowOf(Kind kind) { return kKindTable[IndexOf(kind)]; }

constexpr std::optional<Source> SourceOf(Kind kind, const Shape& shape) {
  return RowOf(kind).source(shape);
}
// Whether its rows have an address and a value.
constexpr bool IsWide(Kind kind) { return RowOf(kind).fields != Fields::kNarrow; }

inline constexpr std::array<Kind, 3> kGpuKinds = {Kind::kKernel, Kind::kCopy, Kind::kMemset};
constexpr bool IsGpuWork(Kind kind) {
  return kind == Kind::kKernel || kind == Kind::kCopy || kind == Kind::kMemset;
}

}  // namespace gpuprof::impl
