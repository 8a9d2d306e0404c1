// The most bytes that the selected allocations held at once.

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>

#include "lib/analyze/peak.h"
#include "lib/expect/gauge.h"

namespace gpuprof::impl {
namespace {

// Each attachment to CUPTI is a Process of its own. Ids repeat from one container to the next, but
// the addresses of a program's code hardly do.
bool IsLaterAttachment(const Process* earlier, const Process* later) {
  if (earlier == nullptr || earlier == later) return false;
  const auto identity = [](const ProcessInfo& info) {
    return std::tuple(info.host, info.pid, info.modules.empty() ? 0 : info.modules[0].begin);
  };
  return identity(earlier->info) == identity(later->info);
}

// Of the process with the highest.
double PeakOfHits(const HitSet& set, Taken taken) {
  const bool all = taken == Taken::kAll;
  PeakMemory peak;
  const Process* previous = nullptr;
  std::int64_t most = 0;
  ForEachHit(set, taken, [&](const Hit& hit) {
    // What was left allocated at a Detach may still be there in the next attachment.
    const bool carried_on = all && IsLaterAttachment(previous, hit.process);
    if (std::exchange(previous, hit.process) != hit.process && !carried_on) peak = {};
    const Lifetime& allocation = hit.process->memory.regions()[hit.region()];
    const bool early = !all && allocation.maybe_freed_ns != 0;
    peak.Add(hit.event->start, allocation.bytes,
             early ? allocation.maybe_freed_ns : allocation.freed_ns);
    most = std::max(most, peak.peak());
  });
  return static_cast<double>(most);
}

bool AnyEndIsInDoubt(const HitSet& set) {
  const Process* previous = nullptr;
  return std::any_of(set.hits.begin(), set.hits.end(), [&](const Hit& hit) {
    return IsLaterAttachment(std::exchange(previous, hit.process), hit.process) ||
           hit.process->memory.regions()[hit.region()].EndIsInDoubt();
  });
}

}  // namespace

Result<Gauge> PeakMemoryGauge(const Inquiry& inquiry) {
  return Gauge{[inquiry](const HitSet& set) {
    Flaws flaws(inquiry, set, 0);
    if (AnyEndIsInDoubt(set)) {
      flaws.doubtful = true;
      flaws.Add(kMaybeFreedNote);
    }
    // With a free missing, a peak may be too high as well as too low.
    if (inquiry.matching.coverage.lower_bound) return flaws.Undefined();
    return RisingBounds(flaws, [&](Taken taken) { return PeakOfHits(set, taken); });
  }};
}

}  // namespace gpuprof::impl
