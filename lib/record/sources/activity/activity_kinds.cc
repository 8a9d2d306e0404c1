#include "lib/record/sources/activity/activity_kinds.h"

#include <algorithm>

#include "lib/record/sources/activity/early_memory.h"

namespace gpuprof::impl {

Status ActivityKinds::TurnOn(std::initializer_list<CUpti_ActivityKind> kinds, KindList& on) const {
  for (const CUpti_ActivityKind kind : kinds) {
    if (std::count(on.begin(), on.end(), kind) != 0) continue;
    Status enabled = cupti_.Check(cupti_.ActivityEnable(kind), "cuptiActivityEnable");
    if (!enabled.ok()) return enabled;
    on.push_back(kind);
  }
  return {};
}

void ActivityKinds::TurnOff(KindList& on) const {
  for (; !on.empty(); on.pop_back()) cupti_.ActivityDisable(on.back());
}

Status ActivityKinds::Enable(ApiTracing calls, bool nvtx_markers) {
  Status status;
  if (calls != ApiTracing::kOff) {
    status = TurnOn({CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER,
                     CUPTI_ACTIVITY_KIND_SYNCHRONIZATION},
                    others_);
    // Enabling a kind turns all its calls on, so this follows it.
    if (status.ok()) SetQueriesTraced(calls == ApiTracing::kAll);
  }
  if (status.ok() && nvtx_markers)
    status = TurnOn({CUPTI_ACTIVITY_KIND_MARKER, CUPTI_ACTIVITY_KIND_NAME}, others_);
  if (status.ok()) status = TurnOn({CUPTI_ACTIVITY_KIND_MEMORY2}, others_);
  if (!status.ok()) return status;
  // Not KERNEL, which would make kernels run one at a time. MEMCPY brings peer copies with it.
  return TurnOn({CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
                 CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL},
                work_);
}

void ActivityKinds::SetQueriesTraced(bool traced) const {
  for (const CallType type : {kRuntimeCall, kDriverCall}) {
    const auto enable = type == kRuntimeCall ? cupti_.enable_runtime_api : cupti_.enable_driver_api;
    for (CUpti_CallbackId id = 0; enable != nullptr && id < calls_[type].size(); ++id) {
      if (calls_[type][id].muted) enable(id, traced ? 1 : 0);
    }
  }
}

void ActivityKinds::Disable() { TurnOff(others_); }

void ActivityKinds::DisableForGood() {
  TurnOff(work_);
  TurnOff(others_);
  if (um_gaps_) cupti_.ActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
  um_gaps_.reset();
}

Status ActivityKinds::ConfigureCounters(Sources counters) const {
  std::vector<CUpti_ActivityUnifiedMemoryCounterConfig> entries;
  for (std::uint32_t type = kUmToDevice; type <= kUmBetweenDevices; ++type) {
    if ((counters & Bit(UmSource(type))) == 0) continue;
    entries.push_back({CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
                       static_cast<CUpti_ActivityUnifiedMemoryCounterKind>(type), 0, 1});
  }
  return cupti_.Check(cupti_.ActivityConfigureUnifiedMemoryCounter(
                          entries.data(), static_cast<std::uint32_t>(entries.size())),
                      "cuptiActivityConfigureUnifiedMemoryCounter");
}

std::vector<Gap> ActivityKinds::EnableUnifiedMemory() {
  if (um_gaps_) return *um_gaps_;
  std::vector<Gap> gaps;
  Status status = ConfigureCounters(kUmSources);
  if (!status.ok()) {
    // One counter that this system lacks should not cost the others.
    Sources accepted = 0;
    for (std::uint32_t type = kUmToDevice; type <= kUmBetweenDevices; ++type) {
      if (ConfigureCounters(Bit(UmSource(type))).ok()) accepted |= Bit(UmSource(type));
    }
    if (accepted != kUmSources)
      gaps.push_back(GapFrom(status, kUmSources & ~accepted, CoverageState::kUnavailable));
    if (accepted != 0) status = ConfigureCounters(accepted);
  }
  if (status.ok())
    status = cupti_.Check(cupti_.ActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER),
                          "cuptiActivityEnable");
  if (!status.ok()) return {GapFrom(status, kUmSources, CoverageState::kUnavailable)};
  if (const Status watched = WatchEarlyManagedMemory(driver_); !watched.ok()) {
    gaps.push_back(GapFrom(watched, kUmSources, CoverageState::kPartial));
  }
  um_gaps_ = gaps;
  return gaps;
}

}  // namespace gpuprof::impl
