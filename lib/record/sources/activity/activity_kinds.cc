#include "lib/record/sources/activity/activity_kinds.h"

#include <algorithm>

#include "lib/record/sources/activity/early_memory.h"

namespace gpuprof::impl {

Status Kinds::Enable(const TraceSettings& settings) {
  Status status;
  const auto enable = [&](std::initializer_list<CUpti_ActivityKind> kinds,
                          std::vector<CUpti_ActivityKind>& on) {
    for (const CUpti_ActivityKind kind : kinds) {
      if (!status.ok() || std::count(on.begin(), on.end(), kind) != 0) continue;
      status = cupti_.Check(cupti_.ActivityEnable(kind), "cuptiActivityEnable");
      if (status.ok()) on.push_back(kind);
    }
  };
  if (settings.api != ApiTracing::kOff) {
    enable({CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER,
            CUPTI_ACTIVITY_KIND_SYNCHRONIZATION},
           for_now_);
  }
  if (settings.nvtx_markers)
    enable({CUPTI_ACTIVITY_KIND_MARKER, CUPTI_ACTIVITY_KIND_NAME}, for_now_);
  enable({CUPTI_ACTIVITY_KIND_MEMORY2}, for_now_);
  // Not KERNEL, which would make kernels run one at a time. MEMCPY brings peer copies with it.
  enable({CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
          CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL},
         for_good_);
  if (!status.ok()) {
    Disable();
  } else if (settings.api == ApiTracing::kDefault) {
    MuteChatter();
  }
  return status;
}

// Enabling a kind turns all its calls on, so this follows it.
void Kinds::MuteChatter() const {
  for (const CallType type : {kRuntimeCall, kDriverCall}) {
    const auto enable = type == kRuntimeCall ? cupti_.enable_runtime_api : cupti_.enable_driver_api;
    for (CUpti_CallbackId id = 0; enable != nullptr && id < calls_[type].size(); ++id) {
      if (calls_[type][id].chatter) enable(id, 0);
    }
  }
}

void Kinds::Disable() {
  for (; !for_now_.empty(); for_now_.pop_back()) cupti_.ActivityDisable(for_now_.back());
}

void Kinds::DisableForGood() {
  for_now_.insert(for_now_.end(), for_good_.begin(), for_good_.end());
  for_good_.clear();
  Disable();
  if (um_gaps_) cupti_.ActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
  um_gaps_.reset();
}

Status Kinds::ConfigureCounters(Sources counters) const {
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

std::vector<Gap> Kinds::EnableUnifiedMemory() {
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
