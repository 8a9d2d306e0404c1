// Switches CUPTI's activity kinds on and off.
#pragma once

#include <optional>
#include <vector>

#include "lib/record/cupti/call_table.h"
#include "lib/record/cupti/client.h"
#include "lib/record/sources/settings.h"

namespace gpuprof::impl {

// Not thread-safe.
class ActivityKinds {
 public:
  ActivityKinds(const CuptiClient& client, const CallTable& calls)
      : driver_(client.driver()), cupti_(client.library()), calls_(calls) {}

  // Adds to those that are on. `calls` says which calls CUPTI is to make records of.
  Status Enable(ApiTracing calls, bool nvtx_markers);
  // The Unified Memory counters stay on, since turning them off can take two seconds. So do
  // kernels, copies and memsets. Before CUPTI 13, switching those off can deadlock; on 13.0, once
  // they have been switched on again beside launching threads, launches go unrecorded for good.
  void Disable();
  // Those too, ahead of cuptiFinalize.
  void DisableForGood();

  // CUDA must be initialized. Returns the gaps for the counters that cannot be had.
  std::vector<Gap> EnableUnifiedMemory();
  [[nodiscard]] bool counting_unified_memory() const { return um_gaps_.has_value(); }

 private:
  using KindList = std::vector<CUpti_ActivityKind>;

  Status TurnOn(std::initializer_list<CUpti_ActivityKind> kinds, KindList& on) const;
  void TurnOff(KindList& on) const;
  void SetQueriesTraced(bool traced) const;
  [[nodiscard]] Status ConfigureCounters(Sources counters) const;

  const Driver& driver_;
  const CuptiLibrary& cupti_;
  const CallTable& calls_;
  KindList work_;
  KindList others_;
  std::optional<std::vector<Gap>> um_gaps_;  // set once the counters are on
};

}  // namespace gpuprof::impl
