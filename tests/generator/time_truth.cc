#include "tests/generator/time_truth.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace gpuprof::generator {
namespace {

// Here an Interval is a stretch of the ledger's time, which is empty unless low < high.
using Stretches = std::vector<Interval>;

double Ns(std::int64_t time_ns) { return static_cast<double>(time_ns); }
double LengthOf(Interval stretch) { return std::max(0.0, stretch.high - stretch.low); }
Interval Widened(Interval stretch, double by) { return {stretch.low - by, stretch.high + by}; }

// Sorted, and apart.
Stretches Merged(Stretches all) {
  std::sort(all.begin(), all.end(), [](Interval a, Interval b) { return a.low < b.low; });
  Stretches merged;
  for (const Interval stretch : all) {
    if (LengthOf(stretch) == 0) continue;
    if (merged.empty() || stretch.low > merged.back().high) merged.push_back(stretch);
    merged.back().high = std::max(merged.back().high, stretch.high);
  }
  return merged;
}

double CoveredBy(const Stretches& merged, Interval stretch) {
  double covered = 0;
  for (const Interval other : merged)
    covered += LengthOf({std::max(other.low, stretch.low), std::min(other.high, stretch.high)});
  return covered;
}

double LongestUncovered(const Stretches& merged, Interval stretch) {
  double longest = 0;
  for (const Interval other : merged) {
    longest = std::max(longest, std::min(other.low, stretch.high) - stretch.low);
    stretch.low = std::max(stretch.low, other.high);
  }
  return std::max(longest, LengthOf(stretch));
}

// Outside this, none of the entry's records ran.
Interval MayRun(const Entry& entry, const Scene& scene) {
  return Widened({Ns(entry.call.before_ns), Ns(entry.done_ns)}, scene.ledger.clock_slack_ns);
}

// However early or late it began, it ran throughout this.
Interval MustRun(const Entry& entry, const Scene& scene) {
  return Widened(
      {Ns(entry.done_ns) - entry.time_ns.low, Ns(entry.call.before_ns) + entry.time_ns.low},
      -scene.ledger.clock_slack_ns);
}

Stretches WhenAny(const std::vector<const Entry*>& entries,
                  Interval (*when)(const Entry&, const Scene&), const Scene& scene,
                  const Entry* except = nullptr) {
  Stretches all;
  for (const Entry* entry : entries) {
    if (entry != except) all.push_back(when(*entry, scene));
  }
  return Merged(all);
}

// A range, until its work has ended.
struct RangeStretch {
  Interval least;
  Interval most;
  double busy_ns;  // at least, with its own work
};

RangeStretch StretchOf(const Entry& range, const Scene& scene) {
  const Period& open = scene.ledger.ranges[range.range].open;
  const Hits work = GpuWorkOf(scene, range.range);
  Interval least{Ns(open.begin.after_ns), Ns(open.end.before_ns)};
  Interval most{Ns(open.begin.before_ns), Ns(open.end.after_ns)};
  for (const Entry* entry : work.sure)
    least.high = std::max(least.high, Ns(entry->call.before_ns) + entry->time_ns.low);
  for (const Entry* entry : work.all) most.high = std::max(most.high, Ns(entry->done_ns));
  const double slack = scene.ledger.clock_slack_ns;
  return {Widened(least, -slack), Widened(most, slack), BusyTime(work).low};
}

}  // namespace

bool AreWholeRanges(const Hits& ranges, const Scene& scene) {
  return ranges.certain() && std::all_of(ranges.all.begin(), ranges.all.end(), [&](const Entry* e) {
           return scene.placement.ranges[e->range].whole == Fit::kYes && e->name != "mark";
         });
}

std::optional<Interval> OverlapOf(const Hits& own, const Hits& others, const Scene& scene) {
  if (!own.certain() || !IsGpuWork(*own.all[0])) return std::nullopt;
  Hits inside, outside, not_inside, not_outside;
  for (const Entry* entry : own.all) {
    const Interval stretch = MayRun(*entry, scene);
    // The records of one entry may overlap each other.
    const Entry* itself = entry->count.high == 1 ? entry : nullptr;
    const bool hidden = LongestUncovered(WhenAny(others.sure, MustRun, scene, entry), stretch) == 0;
    const bool alone = CoveredBy(WhenAny(others.all, MayRun, scene, itself), stretch) == 0;
    (hidden ? inside : not_inside).Add(*entry, Fit::kYes);
    (alone ? outside : not_outside).Add(*entry, Fit::kYes);
  }
  const auto least_share = [](const Hits& part, const Hits& rest) {
    if (rest.all.empty()) return 1.0;
    const double ns = Sum(part, TotalTime).low;
    return ns / (ns + Sum(rest, TotalTime).high);
  };
  return Interval{least_share(inside, not_inside), 1 - least_share(outside, not_outside)};
}

std::optional<Interval> LongestGapBetween(const Hits& hits, const Scene& scene) {
  // Unified Memory events have no time that the ledger knows, and a pause is no gap.
  if (!hits.certain() || hits.all[0]->settled_ns != 0 || scene.placement.windows != 1)
    return std::nullopt;
  if (hits.all.size() == 1 && hits.all[0]->count.high == 1) return Exactly(0);
  const Stretches possible = WhenAny(hits.all, MayRun, scene);
  const Interval whole{possible.front().low, possible.back().high};
  return Interval{LongestUncovered(possible, whole),
                  LongestUncovered(WhenAny(hits.all, MustRun, scene), whole)};
}

std::optional<Interval> GpuBusyIn(const Hits& ranges, const Scene& scene) {
  if (!AreWholeRanges(ranges, scene)) return std::nullopt;
  Stretches least, most;
  Interval busy;
  for (const Entry* range : ranges.all) {
    const RangeStretch stretch = StretchOf(*range, scene);
    least.push_back(stretch.least);
    most.push_back(stretch.most);
    busy.low = std::max(busy.low, stretch.busy_ns);
  }
  least = Merged(least);
  most = Merged(most);
  for (const Entry* work : GpuWorkOf(scene).all)
    busy.high += std::min(TotalTime(*work).high, CoveredBy(most, MayRun(*work, scene)));
  const Interval always{0, kUnbounded};
  const double shortest = CoveredBy(least, always);
  const double greatest = busy.high == 0 ? 0 : std::min(1.0, busy.high / shortest);
  return Interval{busy.low / CoveredBy(most, always), greatest};
}

std::optional<Interval> LongestIdleIn(const Hits& ranges, const Scene& scene) {
  if (!AreWholeRanges(ranges, scene)) return std::nullopt;
  const Hits work = GpuWorkOf(scene);
  const Stretches possible = WhenAny(work.all, MayRun, scene);
  Interval longest;
  for (const Entry* range : ranges.all) {
    const RangeStretch stretch = StretchOf(*range, scene);
    longest = {std::max(longest.low, LongestUncovered(possible, stretch.least)),
               std::max(longest.high, LengthOf(stretch.most) - stretch.busy_ns)};
  }
  return longest;
}

}  // namespace gpuprof::generator
