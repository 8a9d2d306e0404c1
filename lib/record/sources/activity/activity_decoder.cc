#include "lib/record/sources/activity/activity_decoder.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "lib/base/cuda_results.h"
#include "lib/base/names.h"
#include "lib/base/short_names.h"
#include "lib/base/text.h"
#include "lib/format/filter_gap.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kMaxRemembered = 1 << 14;

template <class T>
const T& As(const CUpti_Activity& record) {
  return reinterpret_cast<const T&>(record);
}

Row Timed(std::uint64_t start, std::uint64_t end, std::uint64_t id) {
  return {static_cast<std::int64_t>(start), static_cast<std::int64_t>(end), id};
}

// "None" is all ones up to CUPTI 13.1 and zero from 13.2. Real ids begin at 1.
std::uint32_t IdOrZero(std::uint32_t id) { return id == UINT32_MAX ? 0 : id; }

const char* OrEmpty(const char* text) { return text == nullptr ? "" : text; }

// CUPTI 12.8 appended the number of copies that a batch's record stands for.
std::uint32_t CopiesIn(const CUpti_ActivityMemcpy5& copy, std::uint32_t cupti_version) {
  std::uint64_t count = 0;
  if (cupti_version >= kCupti12_8)
    std::memcpy(&count, reinterpret_cast<const char*>(&copy) + sizeof copy, sizeof count);
  return count > 1 ? static_cast<std::uint32_t>(std::min<std::uint64_t>(count, UINT32_MAX)) : 0;
}

// For these nodes of a graph, CUPTI goes on reporting the size that they were instantiated with.
bool KeepsFirstSize(Kind kind, const Shape& shape) {
  if (kind == Kind::kKernel || (shape.flags & kUnsized) != 0) return false;
  return kind == Kind::kMemset || shape.type == CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
}

// CUDA's answer for a kernel ignores clusters, whose limit is in the record.
std::uint32_t ResidentBlocks(const CUpti_ActivityKernel9& kernel, std::uint32_t unclustered) {
  const std::uint32_t cluster_blocks = kernel.clusterX * kernel.clusterY * kernel.clusterZ;
  if (cluster_blocks == 0 || unclustered == 0) return unclustered;
  return std::min(unclustered, cluster_blocks * kernel.maxActiveClusters);
}

}  // namespace

void ActivityDecoder::Configure(const Settings::Choice& choice) {
  if (choice.kernel_glob != choice_.kernel_glob) wanted_.clear();
  choice_ = choice;
}

std::uint64_t ActivityDecoder::TakeUntimedKernels() { return std::exchange(untimed_kernels_, 0); }

BufferNews ActivityDecoder::Decode(std::uint8_t* buffer, std::size_t bytes) {
  ++buffers_;
  identifier_.OnNewBuffer();
  CUpti_Activity* record = nullptr;
  CUptiResult result = cupti_.ActivityGetNextRecord(buffer, bytes, &record);
  for (; result == CUPTI_SUCCESS; result = cupti_.ActivityGetNextRecord(buffer, bytes, &record))
    DecodeRecord(*record);

  constexpr char kRemedy[] = "Upgrade gpuprof, or name an older CUPTI in GPUPROF_CUPTI.";
  const auto which = [&] { return "CUPTI " + cupti_.VersionText() + " at " + Quoted(cupti_.path); };
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED) {
    news_.gaps.push_back({kCuptiSources, CoverageState::kPartial,
                          which() + " could not read one of its buffers to the end (error " +
                              std::to_string(result) + ").",
                          kRemedy});
  }
  if (tally_.unknown_kinds > 0) {
    news_.gaps.push_back({kCuptiSources, CoverageState::kPartial,
                          which() + " sent records of a kind that gpuprof does not know.", kRemedy,
                          tally_.unknown_kinds});
  }
  ReportTally();
  tally_ = {};
  return std::exchange(news_, {});
}

void ActivityDecoder::ReportTally() {
  std::vector<Gap>& gaps = news_.gaps;
  if (tally_.filtered > 0) gaps.push_back(FilterGap(choice_.kernel_glob, tally_.filtered, false));
  if (tally_.filtered_in_graphs > 0)
    gaps.push_back(FilterGap(choice_.kernel_glob, tally_.filtered_in_graphs, true));
  if (tally_.doubtful_names > 0) {
    gaps.push_back(
        {Bit(Source::kKernels), CoverageState::kPartial,
         "A module was unloaded, after which CUPTI may give a kernel an earlier kernel's "
         "name, and some names could not be checked.",
         "Trace API calls, and start gpuprof before graphs are instantiated; or keep "
         "modules loaded.",
         0, Gap::Effect::kUnsure});
  }
  if (!tally_.device_launcher.empty()) {
    gaps.push_back({kGpuWork, CoverageState::kPartial,
                    tally_.device_launcher + ", and CUPTI does not report work that is launched "
                                             "from the device.",
                    "Launch that work from the host while measuring, or have it count itself."});
  }
  if (const std::uint64_t lost = markers_.TakeLost()) gaps.push_back(TooManyOpenRanges(lost));
}

void ActivityDecoder::DecodeRecord(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      Kernel(As<CUpti_ActivityKernel9>(record));
      return;
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      Call(As<CUpti_ActivityAPI>(record), kRuntimeCall);
      return;
    case CUPTI_ACTIVITY_KIND_DRIVER:
      Call(As<CUpti_ActivityAPI>(record), kDriverCall);
      return;
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
      const auto& copy = As<CUpti_ActivityMemcpy5>(record);
      Shape shape;
      shape.copies = CopiesIn(copy, cupti_.version);
      Copy(copy, shape);
      return;
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY2: {
      const auto& copy = As<CUpti_ActivityMemcpyPtoP4>(record);
      Shape shape;
      shape.source_device = copy.srcDeviceId;
      shape.target_device = copy.dstDeviceId;
      Copy(copy, shape);
      return;
    }
    case CUPTI_ACTIVITY_KIND_MEMSET: {
      const auto& memset = As<CUpti_ActivityMemset4>(record);
      Shape shape;
      shape.bytes = memset.bytes;
      shape.result = memset.value;
      shape.target_memory = memset.memoryKind;
      GpuWork(Kind::kMemset, memset, shape);
      return;
    }
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION: {
      // The first fields are the same in CUpti_ActivitySynchronization2.
      const auto& sync = As<CUpti_ActivitySynchronization>(record);
      Shape shape;
      shape.type = sync.type;
      shape.context = IdOrZero(sync.contextId);
      shape.stream = IdOrZero(sync.streamId);
      chunks_.Add(Kind::kSync, shape, Timed(sync.start, sync.end, sync.correlationId));
      return;
    }
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      Allocation(As<CUpti_ActivityMemory3>(record));
      return;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      if (choice_.um) UnifiedMemory(As<CUpti_ActivityUnifiedMemoryCounter2>(record));
      return;
    case CUPTI_ACTIVITY_KIND_MARKER:
      Marker(As<CUpti_ActivityMarker2>(record));
      return;
    case CUPTI_ACTIVITY_KIND_NAME: {
      const auto& name = As<CUpti_ActivityName>(record);
      if (name.objectKind == CUPTI_ACTIVITY_OBJECT_THREAD)
        news_.thread_names.push_back({name.objectId.pt.threadId, OrEmpty(name.name)});
      return;
    }
    case CUPTI_ACTIVITY_KIND_CDP_KERNEL:
      tally_.device_launcher = "A kernel launched others";
      return;
    default:
      // CUPTI adds kinds of its own accord, such as CUDA events beside syncs before 12.9. Those
      // that 12.1 has are known not to stand in for ours.
      if (record.kind > CUPTI_ACTIVITY_KIND_JIT) ++tally_.unknown_kinds;
  }
}

// A pointer stands for its text only within one buffer: CUPTI reuses them after a module reload.
inline std::uint32_t ActivityDecoder::NameIndex(const char* text) {
  CachedName& cached =
      name_cache_[reinterpret_cast<std::uintptr_t>(text) * 0x9E3779B97F4A7C15 >> 56];
  const std::uint64_t stamp = buffers_ + chunks_.generation();
  if (cached.text != text || cached.stamp != stamp) cached = {text, stamp, chunks_.Name(text)};
  return cached.index;
}

bool ActivityDecoder::Wanted(const char* kernel) {
  if (wanted_.size() >= kMaxRemembered) wanted_.clear();
  const auto [entry, added] = wanted_.try_emplace(kernel);
  if (!added) return entry->second;
  const KernelName name = KernelName::Of(kernel);
  entry->second = name.Matches(choice_.kernel_glob) || MayBeShortNameOf(choice_.kernel_glob, name);
  return entry->second;
}

template <class Record>
void ActivityDecoder::GpuWork(Kind kind, const Record& record, Shape& shape) {
  if (drop_untimed_ && record.end == 0) {
    if (kind == Kind::kKernel) ++untimed_kernels_;
    return;
  }
  shape.device = record.deviceId;
  shape.context = IdOrZero(record.contextId);
  shape.stream = IdOrZero(record.streamId);
  shape.graph_node = record.graphNodeId;
  if (record.graphId != 0 && KeepsFirstSize(kind, shape)) {
    const GraphFacts* graph = facts_.graphs.Find(record.graphId);
    if (graph != nullptr && graph->updated) {
      shape.flags = kUnsized | kGraphWasUpdated;
      shape.bytes = 0;
    }
  }
  const Row row = Timed(record.start, record.end, record.correlationId);
  latest_gpu_end_ns_ = std::max(latest_gpu_end_ns_, row.end);
  chunks_.Add(kind, shape, row);
}

template <class Record>
void ActivityDecoder::Copy(const Record& copy, Shape shape) {
  shape.type = copy.copyKind;
  shape.bytes = copy.bytes;
  shape.source_memory = copy.srcKind;
  shape.target_memory = copy.dstKind;
  GpuWork(Kind::kCopy, copy, shape);
}

void ActivityDecoder::Kernel(const CUpti_ActivityKernel9& kernel) {
  const bool calls_traced = choice_.api != ApiTracing::kOff;
  const KernelIdentity identity = identifier_.Identify(kernel, calls_traced);
  if (identity.kind != Kind::kKernel) {
    Shape shape;
    shape.flags = kUnsized;
    return GpuWork(identity.kind, kernel, shape);
  }
  if (identity.name_in_doubt) ++tally_.doubtful_names;
  if (kernel.correlationId == 0 && kernel.graphNodeId == 0 && facts_.first_noted_launch != 0)
    facts_.callback_ids_failed = true;
  const bool seeking_launcher =
      facts_.device_launchers.size() != 0 && tally_.device_launcher.empty();
  if (seeking_launcher && facts_.device_launchers.Find(identity.name) != nullptr)
    tally_.device_launcher = "A kernel ran whose module can launch kernels or graphs by itself";
  if (!choice_.kernel_glob.empty() && !Wanted(identity.name)) {
    ++(kernel.graphNodeId != 0 ? tally_.filtered_in_graphs : tally_.filtered);
    return;
  }
  Shape& shape = kernel_shape_;
  shape.name = NameIndex(identity.name);
  shape.grid_x = static_cast<std::uint32_t>(kernel.gridX);
  shape.grid_y = static_cast<std::uint32_t>(kernel.gridY);
  shape.grid_z = static_cast<std::uint32_t>(kernel.gridZ);
  shape.block_x = static_cast<std::uint32_t>(kernel.blockX);
  shape.block_y = static_cast<std::uint32_t>(kernel.blockY);
  shape.block_z = static_cast<std::uint32_t>(kernel.blockZ);
  shape.registers = kernel.registersPerThread;
  shape.static_shared_bytes = static_cast<std::uint32_t>(kernel.staticSharedMemory);
  shape.dynamic_shared_bytes = static_cast<std::uint32_t>(kernel.dynamicSharedMemory);
  const KernelFacts* asked = identity.facts;
  const std::optional<std::uint32_t> local = asked != nullptr ? asked->local_bytes : std::nullopt;
  shape.local_bytes = local.value_or(kernel.localMemoryPerThread);
  shape.flags = local ? kLocalBytesFromCuda : 0U;
  shape.resident_blocks = ResidentBlocks(kernel, asked != nullptr ? asked->resident_blocks : 0);
  GpuWork(Kind::kKernel, kernel, shape);
}

void ActivityDecoder::Call(const CUpti_ActivityAPI& call, CallType type) {
  if (call.threadId == own_thread_) return;
  const CallInfo* known = FindCall(facts_.calls, type, call.cbid);
  Shape& shape = call_shape_;
  if (known != nullptr && !known->name.empty()) {
    // Before 12.5, CUPTI cannot mute.
    if (known->muted && choice_.api != ApiTracing::kAll) return;
    shape.name = NameIndex(known->name.c_str());
  } else {
    shape.name = chunks_.Name((type == kRuntimeCall ? "runtime call " : "driver call ") +
                              std::to_string(call.cbid));
  }
  const CallNote note = facts_.notes.Read(call.correlationId).value_or(CallNote{});
  shape.type = type;
  shape.flags = note.flags;
  shape.stream = note.stream;
  shape.thread = call.threadId;
  shape.result = call.returnValue;
  chunks_.Add(Kind::kCall, shape, Timed(call.start, call.end, call.correlationId));
  const auto result = static_cast<int>(call.returnValue);
  // The runtime passes on, or gets over, what the driver calls inside it return. They come first.
  std::vector<CallFailure>& unsuccessful = news_.unsuccessful_calls;
  while (!unsuccessful.empty() && unsuccessful.back().correlation == call.correlationId)
    unsuccessful.pop_back();
  if (result == 0) return;
  if (known != nullptr) {
    unsuccessful.push_back({known->name, call.returnValue, call.correlationId,
                            static_cast<std::int64_t>(call.start),
                            static_cast<std::int64_t>(call.end)});
  }
  if (EndsContext(result)) facts_.context_error = result;
  if (known != nullptr && known->does_work && news_.failed_call.empty())
    news_.failed_call = DescribeFailure(*known, call.returnValue);
}

void ActivityDecoder::Allocation(const CUpti_ActivityMemory3& memory) {
  Shape shape;
  shape.type = memory.memoryOperationType;
  shape.target_memory = memory.memoryKind;
  shape.device = memory.deviceId;
  shape.stream = IdOrZero(memory.streamId);
  // An allocation is reported once for each context, and only its call shows whose it is.
  shape.context = facts_.notes.Read(memory.correlationId).value_or(CallNote{}).context;
  Row row = Timed(memory.timestamp, memory.timestamp, memory.correlationId);
  row.address = memory.address;
  row.value = memory.bytes;
  chunks_.Add(Kind::kAllocation, shape, row);
  if (shape.type == kAllocate) news_.allocations.push_back({row.address, row.value, row.start});
}

void ActivityDecoder::UnifiedMemory(const CUpti_ActivityUnifiedMemoryCounter2& counter) {
  Shape shape;
  shape.type = counter.counterKind;
  shape.flags = counter.flags;
  // The CPU and device 0 share the id 0, so only the counter's kind tells the direction.
  const bool outbound =
      shape.type == kUmToHost || shape.type == kUmGpuFault || shape.type == kUmThrottling;
  if (shape.type != kUmCpuFault) {
    shape.source_device = counter.srcId;
    shape.target_device = counter.dstId;
    // Thrashing names its devices as bits.
    if (shape.type != kUmThrashing) shape.device = outbound ? counter.srcId : counter.dstId;
  }
  const bool instant =
      shape.type == kUmCpuFault || shape.type == kUmThrashing || shape.type == kUmRemoteMap;
  Row row = Timed(counter.start, instant ? counter.start : counter.end, 0);
  row.address = counter.address;
  row.value = shape.type == kUmThrottling ? 0 : counter.value;
  chunks_.Add(Kind::kUm, shape, row);
}

void ActivityDecoder::Marker(const CUpti_ActivityMarker2& marker) {
  constexpr std::uint64_t kApartFromOwnRanges = std::uint64_t{1} << 60;
  RangeStart start;
  start.id = kApartFromOwnRanges | marker.id;
  start.time_ns = static_cast<std::int64_t>(marker.timestamp);
  start.thread = marker.objectId.pt.threadId;
  if ((marker.flags & CUPTI_ACTIVITY_FLAG_MARKER_END) != 0)
    return markers_.End(start.id, start.time_ns, start.thread);
  start.type = (marker.flags & CUPTI_ACTIVITY_FLAG_MARKER_START) != 0 ? kPushPop : kMark;
  start.flags = kRangeNvtx;
  start.name = OrEmpty(marker.name);
  start.domain = OrEmpty(marker.domain);
  markers_.Begin(start);
}

}  // namespace gpuprof::impl
