// When a process's GPUs ran nothing at all before selected work, and why.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "lib/analyze/selection.h"

namespace gpuprof::impl {

// A host that takes longer than this between two launches does more than launch.
inline constexpr std::int64_t kLaunchGapNs = 500000;
// Queued work that waits longer than this for an idle GPU waits for something else.
inline constexpr std::int64_t kLaunchLatencyNs = 50000;

// From when work that ended an idle time was queued. `call` launched it; without one, this is the
// work's start.
std::int64_t QueuedAt(const Model& model, Kind kind, const Event& work, const Event* call,
                      std::int64_t idle_from);

// A time in which none of a process's GPUs worked, and the selected work that ended it.
struct IdleGap {
  std::int64_t start = 0, end = 0;  // equal if the work followed other work at once
  Kind kind = Kind::kKernel;
  const Event* work = nullptr;
  const Event* call = nullptr;  // that launched it; null if it is missing
  const Event* wait = nullptr;  // the last call that waited for the GPU, if one returned in it
  std::int64_t waited_ns = 0;   // in all such calls
  std::int64_t busy_ns = 0;     // what the work adds to the busy time

  // The last part of it, in which the work was queued and something else held it up.
  std::int64_t held_ns = 0;
  // While work is held up, later launches pile up behind it, and then run with no gaps. This is the
  // gap that their pace would have left before this one. It is a part of an earlier `held_ns`.
  std::int64_t hidden_ns = 0;
  // If the time since the work before reaches outside the windows, this is its length, and the gap
  // itself has none.
  std::int64_t skipped_ns = 0;

  [[nodiscard]] std::int64_t duration() const { return end - start; }
  // The idle time that is the host's doing.
  [[nodiscard]] std::int64_t host_ns() const { return duration() - held_ns + hidden_ns; }
};

// Calls `fn` for each piece of selected work that has a time, in order of their starts.
void ForEachIdleGap(const Selection& selection, const Process& process,
                    absl::FunctionRef<void(const IdleGap&)> fn);

}  // namespace gpuprof::impl
