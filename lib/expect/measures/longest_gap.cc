// The longest time between records in which none of them was running.

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "lib/expect/evidence.h"
#include "lib/expect/gauge.h"

namespace gpuprof::impl {
namespace {

// Whether recording had paused, and began again, within the gap.
bool HoldsResumption(const Process& process, Cover::Span gap) {
  const std::vector<WindowInfo>& windows = process.windows;
  const auto next = std::partition_point(windows.begin() + 1, windows.end(),
                                         [&](const auto& w) { return w.begin_ns <= gap.start; });
  return next != windows.end() && next->begin_ns <= gap.end && (next - 1)->end_ns < next->begin_ns;
}

// Calls fn(hit, gap) for each gap, with the hit that ends it.
template <class F>
void ForEachGapBetweenHits(const HitSet& set, Taken taken, F fn) {
  const Process* process = nullptr;
  std::int64_t reach = 0;
  ForEachHit(set, taken, [&](const Hit& hit) {
    if (!hit.event->timed()) return;
    if (std::exchange(process, hit.process) != hit.process) reach = hit.event->start;
    const Cover::Span gap{reach, hit.event->start};
    if (gap.length() > 0 && !HoldsResumption(*process, gap)) fn(hit, gap);
    reach = std::max(reach, hit.event->end);
  });
}

struct Extent {
  std::int64_t first_start = kEndOfTime;
  std::int64_t last_start = 0;
  std::int64_t last_end = 0;
};

std::map<const Process*, Extent> ExtentsOfHits(const HitSet& set, Taken taken) {
  std::map<const Process*, Extent> extents;
  ForEachHit(set, taken, [&](const Hit& hit) {
    Extent& extent = extents[hit.process];
    extent = {std::min(extent.first_start, hit.event->start), hit.event->start,
              std::max(extent.last_end, hit.event->end)};
  });
  return extents;
}

// A record in doubt may split a gap between those that are sure, or add one outside them.
Bounds LongestGapBounds(const Inquiry& inquiry, const HitSet& set) {
  const Flaws flaws(inquiry, set, kHasTime);
  const std::map<const Process*, Extent> sure = ExtentsOfHits(set, Taken::kSure);
  if (flaws.unusable || flaws.open_ended || sure.empty()) return flaws.Undefined();

  std::int64_t low = 0;
  ForEachGapBetweenHits(set, Taken::kAll, [&](const Hit& hit, Cover::Span gap) {
    const auto own = sure.find(hit.process);
    if (own == sure.end()) return;
    if (own->second.first_start <= gap.start && gap.end <= own->second.last_start)
      low = std::max(low, gap.length());
  });
  std::int64_t high = 0;
  ForEachGapBetweenHits(set, Taken::kSure,
                        [&](const Hit&, Cover::Span gap) { high = std::max(high, gap.length()); });
  for (const auto& [process, all] : ExtentsOfHits(set, Taken::kAll)) {
    const auto own = sure.find(process);
    const Extent inner = own != sure.end() ? own->second : Extent{all.last_start, 0, all.last_end};
    high = std::max({high, inner.first_start - all.first_start, all.last_start - inner.last_end});
  }
  return {static_cast<double>(low), static_cast<double>(high), true, flaws.text};
}

}  // namespace

Result<Gauge> LongestGapGauge(const Inquiry& inquiry) {
  if (inquiry.query.subject == Subject::kRanges) return GpuIdleGauge(inquiry);
  Gauge gauge{[inquiry](const HitSet& set) { return LongestGapBounds(inquiry, set); }};
  gauge.evidence = [inquiry](const HitSet& set) {
    std::vector<Pause> pauses;
    ForEachGapBetweenHits(set, Taken::kSure, [&](const Hit& hit, Cover::Span gap) {
      pauses.push_back({hit.process, gap, nullptr, hit.event, SpecOf(inquiry.query.subject).kind});
    });
    return PauseLines(inquiry.model, "None ran", std::move(pauses));
  };
  return gauge;
}

}  // namespace gpuprof::impl
