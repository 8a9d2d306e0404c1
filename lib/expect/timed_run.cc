// The times of one run of Repeat or Compare, from its trace.

#include <gpuprof/timing.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "lib/analyze/intervals.h"
#include "lib/analyze/selection.h"
#include "lib/base/guard.h"

namespace gpuprof {
namespace impl {
namespace {

struct RunTimes {
  BusyTime gpu;
  std::optional<std::int64_t> wall_ns;  // unknown if the range around the run was lost
};

const RangeEvent* FindTimedRun(const Model& model, const Process& process) {
  // The first, since the callable may time runs of its own.
  for (const RangeEvent& range : process.ranges) {
    if (model.NameOf(range) == internal::kTimedRunRange) return range.cut ? nullptr : &range;
  }
  return nullptr;
}

RunTimes TimesOfRun(const Selection& all) {
  RunTimes times;
  const RangeEvent* call = nullptr;
  std::int64_t last_end = 0;
  for (const Process& process : all.model().processes) {
    if (call == nullptr) call = FindTimedRun(all.model(), process);
    all.ForEachWork(process, [&](Kind, const Event& work) {
      times.gpu.Add(work.start, work.end);
      last_end = std::max(last_end, work.end);
    });
    // A prefetch is no GPU work, but whoever waits for the stream waits for it too.
    for (const MemoryEvent& event : process.um) {
      if (IsMigration(all.model().ShapeOf(event).type)) last_end = std::max(last_end, event.end);
    }
  }
  if (call != nullptr && call->timed()) times.wall_ns = std::max(last_end, call->end) - call->start;
  return times;
}

Status AddRunTimes(const Trace& trace, internal::RunRole role, Timing& timing) {
  if (!trace.status().ok()) return trace.status();
  const Selection all = *Selection::Make(trace, {});
  const Assessment work = Assess(all.model(), kGpuWork);
  if (work.state != CoverageState::kComplete) {
    return {StatusCode::kFailedPrecondition,
            role == internal::RunRole::kSetUp
                ? "The set-up was not recorded whole, so it may not have ended."
                : "A run was not recorded whole.",
            work.notes.front()};
  }
  if (role != internal::RunRole::kFirst && role != internal::RunRole::kBaseline) return {};
  const RunTimes times = TimesOfRun(all);
  const bool first = role == internal::RunRole::kFirst;
  (first ? timing.runs_ns : timing.baseline_ns).push_back(static_cast<double>(times.gpu.busy()));
  (first ? timing.span_ns : timing.baseline_span_ns)
      .push_back(static_cast<double>(times.gpu.span()));
  if (times.wall_ns) {
    (first ? timing.wall_ns : timing.baseline_wall_ns)
        .push_back(static_cast<double>(*times.wall_ns));
  }
  return {};
}

}  // namespace
}  // namespace impl

Status internal::AddRun(const Trace& trace, RunRole role, Timing& timing) {
  return impl::Guarded([&] { return impl::AddRunTimes(trace, role, timing); });
}

}  // namespace gpuprof
