// Tells a process's one-time set-up and wind-down from the part of the run that repeats.
#pragma once

#include <cstdint>
#include <optional>

#include "lib/analyze/model.h"
#include "lib/analyze/repeated_ranges.h"

namespace gpuprof::impl {

// Times are on the records' clock. Set-up lies before `begin`, and wind-down after `end`.
struct SteadyState {
  std::int64_t begin = 0;  // both are 0 without timed GPU work
  std::int64_t end = 0;
  // If not, the process did most things once, and the times are those of its first and last work.
  bool repeats = false;
  std::optional<RepeatedRange> loop{};  // the range whose instances mark it, if one does

  [[nodiscard]] bool Holds(std::int64_t time) const { return begin <= time && time <= end; }
};

// If most GPU work is launched during one repeated range, the steady state is that range's
// instances after warm-up. Otherwise it begins after the last long pause that comes before the
// first run of some kernel or kind of copy, since loading, compiling and tuning look like that. It
// takes a few passes over the GPU work, and no filter changes it.
SteadyState SteadyStateOf(const Model& model, const Process& process);

}  // namespace gpuprof::impl
