// A flight recorder keeps what ran in its last moments, whenever that was launched: a stall that
// began earlier is just what it is there to catch.

#include <algorithm>

#include "lib/analyze/assemble.h"
#include "lib/analyze/call_finder.h"
#include "lib/analyze/extent_notes.h"

namespace gpuprof::impl {
namespace {

// The start of the first call that still ran at the window's begin, itself or through its work, of
// those from the time for which the chunks are whole.
std::int64_t EarliestCause(const Process& process, const WindowInfo& window) {
  std::int64_t earliest = window.begin_ns;
  const auto include = [&](const Event& call) {
    if (call.start >= window.retained_from_ns) earliest = std::min(earliest, call.start);
  };
  for (const Event& call : process.calls) {
    if (call.end >= window.begin_ns) include(call);
  }
  for (const Kind kind : kGpuKinds) {
    CallFinder calls(process.calls);
    for (const Event& work : process.Of(kind)) {
      if (work.timed() && work.end < window.begin_ns) continue;
      if (const Event* call = calls.Find(work.correlation)) include(*call);
    }
  }
  return earliest;
}

}  // namespace

Intervals WidenFlightRecorders(Process& process) {
  Intervals kept_time;
  for (WindowInfo& window : process.windows) {
    if (!HasLetRecordsGo(window)) continue;
    kept_time.Add(window.begin_ns, window.end_ns);
    if (window.retained_from_ns > 0) window.begin_ns = EarliestCause(process, window);
  }
  SortWindows(process);
  return kept_time;
}

}  // namespace gpuprof::impl
