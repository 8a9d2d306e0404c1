#include "lib/record/sources/activity/activity_decoder.h"

#include <algorithm>
#include <utility>

#include "lib/base/names.h"
#include "lib/base/text.h"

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

// In a graph that was instantiated before CUPTI attached, copy and memset nodes run as the driver's
// own kernels, such as memcpy32_post, memcpy_post and memcpyDtoD2D_aligned, and are reported as
// those.
std::optional<Kind> DisguisedAs(const char* kernel) {
  if (std::strncmp(kernel, "memcpy", 6) != 0 && std::strncmp(kernel, "memset", 6) != 0)
    return std::nullopt;
  const std::string_view rest = kernel + 6;
  const bool drivers =
      rest == "_post" || GlobMatch("?to?*", rest) || rest.find_first_of("0123456789") == 0;
  if (!drivers) return std::nullopt;
  return kernel[3] == 'c' ? Kind::kCopy : Kind::kMemset;
}

const char* OrEmpty(const char* text) { return text == nullptr ? "" : text; }

}  // namespace

CallNames ReadCallNames(const CuptiLibrary& cupti) {
  constexpr CUpti_CallbackId kIdsTried = 2048;
  CallNames names;
  for (const CallType type : {kRuntimeCall, kDriverCall}) {
    const auto domain =
        type == kRuntimeCall ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API;
    for (CUpti_CallbackId id = 1; id < kIdsTried; ++id) {
      const char* name = nullptr;
      if (cupti.GetCallbackName(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
      names[type].resize(id + 1);
      names[type][id] = {name, std::count(std::begin(kMutedCalls), std::end(kMutedCalls),
                                          PlainCallName(name)) != 0};
    }
  }
  return names;
}

void Decoder::Configure(const TraceSettings& settings) {
  if (settings.kernel_glob != settings_.kernel_glob) wanted_.clear();
  settings_ = settings;
}

std::vector<Gap> Decoder::Decode(std::uint8_t* buffer, std::size_t bytes) {
  ++buffers_;
  std::vector<Gap> gaps;
  std::uint64_t unknown = 0;
  CUpti_Activity* record = nullptr;
  CUptiResult result = CUPTI_SUCCESS;
  while ((result = cupti_.ActivityGetNextRecord(buffer, bytes, &record)) == CUPTI_SUCCESS) {
    if (!DecodeRecord(*record)) ++unknown;
  }
  constexpr char kRemedy[] = "Upgrade gpuprof, or name an older CUPTI in GPUPROF_CUPTI.";
  const auto which = [&] { return "CUPTI " + cupti_.VersionText() + " at " + Quoted(cupti_.path); };
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED) {
    gaps.push_back({kCuptiSources, CoverageState::kPartial,
                    which() + " could not read one of its buffers to the end (error " +
                        std::to_string(result) + ").",
                    kRemedy});
  }
  if (unknown > 0) {
    gaps.push_back({kCuptiSources, CoverageState::kPartial,
                    which() + " sent records of a kind that gpuprof does not know.", kRemedy,
                    unknown});
  }
  if (filtered_ > 0) {
    gaps.push_back(
        {Bit(Source::kKernels), CoverageState::kPartial,
         "Kernels that do not match " + Quoted(settings_.kernel_glob) + " were left out.",
         "Unset GPUPROF_KERNEL (--kernel) to keep them all.", std::exchange(filtered_, 0)});
  }
  if (const std::uint64_t lost = markers_.TakeLost()) gaps.push_back(TooManyOpenRanges(lost));
  return gaps;
}

void Decoder::Skim(std::uint8_t* buffer, std::size_t bytes) {
  CUpti_Activity* record = nullptr;
  while (!observations_.graphs &&
         cupti_.ActivityGetNextRecord(buffer, bytes, &record) == CUPTI_SUCCESS) {
    observations_.graphs = record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL &&
                           As<CUpti_ActivityKernel9>(*record).graphId != 0;
  }
}

bool Decoder::DecodeRecord(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      Kernel(As<CUpti_ActivityKernel9>(record));
      return true;
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      Call(As<CUpti_ActivityAPI>(record), kRuntimeCall);
      return true;
    case CUPTI_ACTIVITY_KIND_DRIVER:
      Call(As<CUpti_ActivityAPI>(record), kDriverCall);
      return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      Copy(As<CUpti_ActivityMemcpy5>(record), {});
      return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY2: {
      const auto& copy = As<CUpti_ActivityMemcpyPtoP4>(record);
      Shape shape;
      shape.source_device = copy.srcDeviceId;
      shape.target_device = copy.dstDeviceId;
      Copy(copy, shape);
      return true;
    }
    case CUPTI_ACTIVITY_KIND_MEMSET: {
      const auto& memset = As<CUpti_ActivityMemset4>(record);
      Shape shape;
      shape.bytes = memset.bytes;
      shape.result = memset.value;
      shape.target_memory = memset.memoryKind;
      GpuWork(Kind::kMemset, memset, shape);
      return true;
    }
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION: {
      // The first fields are the same in CUpti_ActivitySynchronization2.
      const auto& sync = As<CUpti_ActivitySynchronization>(record);
      Shape shape;
      shape.type = sync.type;
      shape.context = IdOrZero(sync.contextId);
      shape.stream = IdOrZero(sync.streamId);
      chunks_.Add(Kind::kSync, shape, Timed(sync.start, sync.end, sync.correlationId));
      return true;
    }
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      Allocation(As<CUpti_ActivityMemory3>(record));
      return true;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      if (settings_.um) UnifiedMemory(As<CUpti_ActivityUnifiedMemoryCounter2>(record));
      return true;
    case CUPTI_ACTIVITY_KIND_MARKER:
      Marker(As<CUpti_ActivityMarker2>(record));
      return true;
    case CUPTI_ACTIVITY_KIND_NAME: {
      const auto& name = As<CUpti_ActivityName>(record);
      if (name.objectKind == CUPTI_ACTIVITY_OBJECT_THREAD)
        thread_names_.push_back({name.objectId.pt.threadId, OrEmpty(name.name)});
      return true;
    }
    default:
      // CUPTI adds kinds of its own accord, such as CUDA events beside syncs before 12.9. Those
      // that 12.1 has are known not to stand in for ours.
      return record.kind <= CUPTI_ACTIVITY_KIND_JIT;
  }
}

// A pointer stands for its text only within one buffer: CUPTI reuses them after a module reload.
inline std::uint32_t Decoder::NameIndex(const char* text) {
  CachedName& cached =
      name_cache_[reinterpret_cast<std::uintptr_t>(text) * 0x9E3779B97F4A7C15 >> 56];
  const std::uint64_t stamp = buffers_ + chunks_.generation();
  if (cached.text != text || cached.stamp != stamp) cached = {text, stamp, chunks_.Name(text)};
  return cached.index;
}

bool Decoder::Wanted(const char* kernel) {
  if (wanted_.size() >= kMaxRemembered) wanted_.clear();
  const auto [entry, added] = wanted_.try_emplace(kernel);
  if (added) entry->second = KernelName::Of(kernel).Matches(settings_.kernel_glob);
  return entry->second;
}

template <class Record>
void Decoder::GpuWork(Kind kind, const Record& record, Shape& shape) {
  shape.device = record.deviceId;
  shape.context = IdOrZero(record.contextId);
  shape.stream = IdOrZero(record.streamId);
  shape.graph_node = record.graphNodeId;
  const Row row = Timed(record.start, record.end, record.correlationId);
  observations_.latest_gpu_end_ns = std::max(observations_.latest_gpu_end_ns, row.end);
  observations_.graphs |= record.graphId != 0;
  chunks_.Add(kind, shape, row);
}

template <class Record>
void Decoder::Copy(const Record& copy, Shape shape) {
  shape.type = copy.copyKind;
  shape.bytes = copy.bytes;
  shape.source_memory = copy.srcKind;
  shape.target_memory = copy.dstKind;
  GpuWork(Kind::kCopy, copy, shape);
}

void Decoder::Kernel(const CUpti_ActivityKernel9& kernel) {
  const char* name = OrEmpty(kernel.name);
  if (const std::optional<Kind> kind = kernel.graphNodeId != 0 ? DisguisedAs(name) : std::nullopt) {
    Shape shape;
    shape.flags = kUnsized;
    return GpuWork(*kind, kernel, shape);
  }
  if (!settings_.kernel_glob.empty() && !Wanted(name)) {
    observations_.graphs |= kernel.graphId != 0;
    ++filtered_;
    return;
  }
  Shape& shape = kernel_shape_;
  shape.name = NameIndex(name);
  shape.grid_x = static_cast<std::uint32_t>(kernel.gridX);
  shape.grid_y = static_cast<std::uint32_t>(kernel.gridY);
  shape.grid_z = static_cast<std::uint32_t>(kernel.gridZ);
  shape.block_x = static_cast<std::uint32_t>(kernel.blockX);
  shape.block_y = static_cast<std::uint32_t>(kernel.blockY);
  shape.block_z = static_cast<std::uint32_t>(kernel.blockZ);
  shape.registers = kernel.registersPerThread;
  shape.static_shared_bytes = static_cast<std::uint32_t>(kernel.staticSharedMemory);
  shape.dynamic_shared_bytes = static_cast<std::uint32_t>(kernel.dynamicSharedMemory);
  shape.local_bytes = kernel.localMemoryPerThread;
  GpuWork(Kind::kKernel, kernel, shape);
}

void Decoder::Call(const CUpti_ActivityAPI& call, CallType type) {
  const std::uint32_t thread = call.threadId;
  if (thread == own_thread_) return;
  if (std::exchange(previous_thread_, thread) != thread &&
      observations_.threads.size() < kMaxRemembered) {
    observations_.threads.insert(thread);
  }
  Shape& shape = call_shape_;
  if (call.cbid < calls_[type].size() && !calls_[type][call.cbid].name.empty()) {
    const CallName& known = calls_[type][call.cbid];
    if (known.chatter && settings_.api != ApiTracing::kAll)
      return;  // before 12.5, CUPTI cannot mute
    shape.name = NameIndex(known.name.c_str());
  } else {
    shape.name = chunks_.Name((type == kRuntimeCall ? "runtime call " : "driver call ") +
                              std::to_string(call.cbid));
  }
  shape.type = type;
  shape.thread = thread;
  shape.result = call.returnValue;
  chunks_.Add(Kind::kCall, shape, Timed(call.start, call.end, call.correlationId));
}

void Decoder::Allocation(const CUpti_ActivityMemory3& memory) {
  Shape shape;
  shape.type = memory.memoryOperationType;
  shape.target_memory = memory.memoryKind;
  shape.device = memory.deviceId;
  shape.stream = IdOrZero(memory.streamId);
  Row row = Timed(memory.timestamp, memory.timestamp, memory.correlationId);
  row.address = memory.address;
  row.value = memory.bytes;
  chunks_.Add(Kind::kAllocation, shape, row);
}

void Decoder::UnifiedMemory(const CUpti_ActivityUnifiedMemoryCounter2& counter) {
  Shape shape;
  shape.type = counter.counterKind;
  shape.flags = counter.flags;
  // The CPU and device 0 share the id 0, so only the counter's kind tells the direction.
  const bool outbound =
      shape.type == kUmToHost || shape.type == kUmGpuFault || shape.type == kUmThrottling;
  if (shape.type != kUmCpuFault) {
    shape.source_device = counter.srcId;
    shape.target_device = counter.dstId;
    shape.device = shape.type == kUmThrashing ? 0 : outbound ? counter.srcId : counter.dstId;
  }
  const bool instant =
      shape.type == kUmCpuFault || shape.type == kUmThrashing || shape.type == kUmRemoteMap;
  Row row = Timed(counter.start, instant ? counter.start : counter.end, 0);
  row.address = counter.address;
  row.value = shape.type == kUmThrottling ? 0 : counter.value;
  chunks_.Add(Kind::kUm, shape, row);
}

void Decoder::Marker(const CUpti_ActivityMarker2& marker) {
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
