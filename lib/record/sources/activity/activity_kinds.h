// Switches CUPTI's activity kinds on and off.
#pragma once

#include <optional>
#include <vector>

#include "lib/record/cupti/library.h"
#include "lib/record/sources/activity/activity_decoder.h"
#include "lib/record/sources/settings.h"

namespace gpuprof::impl {

// Not thread-safe. Tracer documents the methods.
class Kinds {
 public:
  Kinds(const Driver& driver, const CuptiLibrary& cupti, const CallNames& calls)
      : driver_(driver), cupti_(cupti), calls_(calls) {}

  Status Enable(const TraceSettings& settings);
  void Disable();
  // Also those that otherwise stay on, ahead of cuptiFinalize.
  void DisableForGood();
  std::vector<Gap> EnableUnifiedMemory();

 private:
  void MuteChatter() const;
  [[nodiscard]] Status ConfigureCounters(Sources counters) const;

  const Driver& driver_;
  const CuptiLibrary& cupti_;
  const CallNames& calls_;
  std::vector<CUpti_ActivityKind> for_now_;  // on until Disable
  std::vector<CUpti_ActivityKind> for_good_;
  std::optional<std::vector<Gap>> um_gaps_;  // set once the counters are on
};

}  // namespace gpuprof::impl
