#include "lib/cupti/kinds.h"

#include "lib/cupti/early_memory.h"

namespace gpuprof::impl {

Status Kinds::Enable(const TraceSettings& settings) {
  // Calls go on first and off last, so that GPU work never lacks its call.
  std::vector<CUpti_ActivityKind> kinds;
  if (settings.api != ApiTracing::kOff) {
    kinds = {CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER,
             CUPTI_ACTIVITY_KIND_SYNCHRONIZATION};
  }
  if (settings.nvtx_markers)
    kinds.insert(kinds.end(), {CUPTI_ACTIVITY_KIND_MARKER, CUPTI_ACTIVITY_KIND_NAME});
  // Not KERNEL, which would make kernels run one at a time. MEMCPY brings peer copies with it.
  kinds.insert(kinds.end(), {CUPTI_ACTIVITY_KIND_MEMORY2, CUPTI_ACTIVITY_KIND_MEMCPY,
                             CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});
  for (const CUpti_ActivityKind kind : kinds) {
    if (Status status = cupti_.Check(cupti_.ActivityEnable(kind), "cuptiActivityEnable");
        !status.ok()) {
      Disable();
      return status;
    }
    enabled_.push_back(kind);
  }
  if (settings.api != ApiTracing::kOff) MuteChatter(settings.api == ApiTracing::kDefault);
  return {};
}

// Enabling a kind turns all its calls on, so this follows it.
void Kinds::MuteChatter(bool muted) const {
  for (const CallType type : {kRuntimeCall, kDriverCall}) {
    const auto enable = type == kRuntimeCall ? cupti_.enable_runtime_api : cupti_.enable_driver_api;
    for (CUpti_CallbackId id = 0; muted && enable != nullptr && id < calls_[type].size(); ++id) {
      if (calls_[type][id].chatter) enable(id, 0);
    }
  }
}

void Kinds::Disable() {
  for (; !enabled_.empty(); enabled_.pop_back()) {
    if (enabled_.back() == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernels_stay_on()) continue;
    cupti_.ActivityDisable(enabled_.back());
  }
}

void Kinds::DisableForGood() {
  Disable();
  if (kernels_stay_on()) cupti_.ActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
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
