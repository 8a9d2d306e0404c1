// Gives each moment of a run to the one thing that it waited for.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "lib/analyze/selection.h"
#include "lib/analyze/steady_state.h"
#include "lib/report/overview/time_set.h"

namespace gpuprof::impl {

// The first three keep the GPU or its link busy, and the others leave it idle.
enum class Limit { kByKernels, kByCopies, kByMigrations, kByLaunches, kByWaits, kByHostCode };
inline constexpr std::array<Limit, 6> kLimits = {Limit::kByKernels,    Limit::kByCopies,
                                                 Limit::kByMigrations, Limit::kByLaunches,
                                                 Limit::kByWaits,      Limit::kByHostCode};
const char* NameOf(Limit limit);  // "host code"

struct TimeSplit {
  std::int64_t wall_ns = 0;
  std::int64_t busy_ns = 0;    // some GPU ran a kernel, copy or memset
  std::int64_t queued_ns = 0;  // the waits in which the GPU had work, but could not begin it
  std::array<std::int64_t, kLimits.size()> by_limit{};  // these add up to the wall time

  // What the trace can show.
  CoverageState work = CoverageState::kComplete;
  bool has_all_calls = true;
  bool has_paging = true;

  std::int64_t& operator[](Limit limit) { return by_limit[static_cast<std::size_t>(limit)]; }
  std::int64_t operator[](Limit limit) const { return by_limit[static_cast<std::size_t>(limit)]; }
  [[nodiscard]] bool has_work() const { return work <= CoverageState::kPartial; }
  // Idle time is known only if no work is missing, and its causes only if no call is either.
  [[nodiscard]] bool Knows(Limit limit) const;
  // The largest share on the side, busy or idle, that has most of the time. Nothing if missing
  // records could change that.
  [[nodiscard]] std::optional<Limit> Limiting() const;
  void Add(const TimeSplit& other);
};

struct RunPart {
  TimeSet time;
  TimeSplit split;
};

struct ProcessRun {
  const Process* process = nullptr;
  SteadyState steady;
  RunPart set_up, steady_part, wind_down, whole;

  // False if there is hardly any GPU work, or a filter leaves none of the steady state.
  [[nodiscard]] bool has_steady_part() const;
  [[nodiscard]] const RunPart& main() const { return has_steady_part() ? steady_part : whole; }
};

// `selection` chooses the time. All the work of `devices` counts within it.
ProcessRun SplitRun(const Selection& selection, const Selection& devices, const Process& process);

}  // namespace gpuprof::impl
