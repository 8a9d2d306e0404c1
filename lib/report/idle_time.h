// When a process's GPUs ran nothing at all before selected work, and why.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "lib/analyze/samples.h"
#include "lib/analyze/selection.h"

namespace gpuprof::impl {

struct IdleTime {
  // Work that follows closely on other work, with no wait by the host between.
  struct Run {
    std::int64_t kernels = 0, busy_ns = 0, idle_ns = 0;
  };

  std::int64_t busy_ns = 0;  // from the first selected work to the last
  // The gaps in which a blocking call returned, by that call's name. It points into the model.
  std::map<std::string_view, Samples> after_blocking_call;
  Run launch_bound;  // the sum of the long runs in which the GPU waited more than it worked
};

IdleTime IdleTimeOf(const Selection& selection, const Process& process);

// A time in which none of a process's GPUs worked, and the selected work that ended it.
struct IdleGap {
  std::int64_t start = 0, end = 0;  // equal if the work followed other work at once
  Kind kind = Kind::kKernel;
  const Event* work = nullptr;
  const Event* call = nullptr;  // that launched it; null if it is missing
  const Event* wait = nullptr;  // the last blocking call that returned in it, before that launch
  std::int64_t busy_ns = 0;     // what the work adds to the busy time

  [[nodiscard]] std::int64_t duration() const { return end - start; }
  // The last part of it, in which the work had been launched but did not run.
  [[nodiscard]] std::int64_t queued_ns() const {
    return call != nullptr && call->timed() ? end - std::clamp(call->end, start, end) : 0;
  }
};

// Calls `fn` for each piece of selected work that has a time, in order of their starts.
void ForEachIdleGap(const Selection& selection, const Process& process,
                    absl::FunctionRef<void(const IdleGap&)> fn);

// A host that takes longer than this between two launches does more than launch.
inline constexpr std::int64_t kLaunchGapNs = 500000;
// Queued work that waits longer than this for an idle GPU waits for something else.
inline constexpr std::int64_t kLaunchLatencyNs = 50000;

// The four parts add up to the idle time between the first work and the last.
struct IdleCauses {
  std::int64_t launches_ns = 0;   // the host was launching, but too slowly
  std::int64_t waits_ns = 0;      // the host had waited for the GPU, and so had nothing queued
  std::int64_t host_code_ns = 0;  // long pauses: its own code, or calls that launch nothing
  // Work was queued, behind a host function, a prefetch, an event or another process.
  std::int64_t queued_ns = 0;
};

// Of the gaps that begin at `from_ns` or later.
IdleCauses IdleCausesOf(const Selection& selection, const Process& process,
                        std::int64_t from_ns = 0);

}  // namespace gpuprof::impl
