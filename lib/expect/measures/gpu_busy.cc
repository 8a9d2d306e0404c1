// How busy the GPU was during ranges, and its longest rest in them.

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/cover.h"
#include "lib/expect/evidence.h"
#include "lib/expect/gauge.h"
#include "lib/expect/measures/work_of_ranges.h"

namespace gpuprof::impl {
namespace {

class GpuDuringRanges {
 public:
  explicit GpuDuringRanges(const Inquiry& inquiry) : inquiry_(inquiry), work_(inquiry) {}

  Bounds BusyShare(const HitSet& set) {
    const Flaws flaws = work_.FlawsOf(set);
    // Missing work may have filled a gap, or have made a range last longer.
    if (flaws.unusable || flaws.open_ended) return flaws.Undefined();
    const Times sure = TimesOf(set, Taken::kSure);
    if (sure.busy + sure.idle == 0) return flaws.Undefined();
    const Times all = flaws.doubtful ? TimesOf(set, Taken::kAll) : sure;
    const ShareTally busy{sure.busy, sure.idle, all.busy - sure.busy, all.idle - sure.idle};
    return {busy.least(), busy.most(), true, flaws.text};
  }

  Bounds LongestGap(const HitSet& set) {
    const Flaws flaws = work_.FlawsOf(set);
    if (flaws.open_ended) return flaws.Undefined();
    Bounds bounds = RisingBounds(flaws, [&](Taken taken) {
      return MostOf(set, taken, [&](const Hit& hit) { return GapIn(hit, taken).length(); });
    });
    bounds.only_rises = false;
    return bounds;
  }

  // The longest gap of each range, for the worst few.
  std::string Evidence(const HitSet& set) {
    std::vector<Pause> pauses;
    for (const Hit& hit : set.hits) {
      if (hit.event->timed()) pauses.push_back({hit.process, GapIn(hit, Taken::kSure), &hit});
    }
    return PauseLines(inquiry_.model, "The GPU was idle", std::move(pauses),
                      inquiry_.query.criteria.device);
  }

 private:
  struct Times {
    double busy = 0;
    double idle = 0;
  };

  const Cover& BusyOf(const Process& process) {
    const auto [entry, added] = busy_.try_emplace(&process);
    Cover& busy = entry->second;
    if (!added) return busy;
    work_.all_work().ForEachWork(process, [&](Kind, const Event& work) {
      if (work.timed()) busy.Add(work.start, work.end);
    });
    return busy;
  }

  // The host may leave a range long before the GPU has done its work.
  Cover::Span SpanOf(const Hit& range, Taken taken) {
    const InstanceWork& work = work_.Of(range);
    const std::int64_t work_end = taken == Taken::kSure ? work.sure.end : work.possible.end;
    return {range.event->start, std::max(range.event->end, work_end)};
  }

  Cover::Span GapIn(const Hit& range, Taken taken) {
    return BusyOf(*range.process).LongestHole(SpanOf(range, taken));
  }

  // Time that several ranges share counts once.
  Times TimesOf(const HitSet& set, Taken taken) {
    std::map<const Process*, Cover> spans;
    ForEachHit(set, taken, [&](const Hit& hit) {
      const Cover::Span span = SpanOf(hit, taken);
      spans[hit.process].Add(span.start, span.end);
    });
    Times times;
    for (const auto& [process, cover] : spans) {
      for (const Cover::Span& span : cover.spans()) {
        const std::int64_t busy = BusyOf(*process).Within(span);
        times.busy += static_cast<double>(busy);
        times.idle += static_cast<double>(span.length() - busy);
      }
    }
    return times;
  }

  Inquiry inquiry_;
  WorkOfRanges work_;
  std::map<const Process*, Cover> busy_;
};

Gauge GaugeDuringRanges(const Inquiry& inquiry, Bounds (GpuDuringRanges::*measure)(const HitSet&)) {
  const auto gpu = std::make_shared<GpuDuringRanges>(inquiry);
  Gauge gauge{[gpu, measure](const HitSet& set) { return ((*gpu).*measure)(set); }};
  gauge.evidence = [gpu](const HitSet& set) { return gpu->Evidence(set); };
  return gauge;
}

}  // namespace

Result<Gauge> GpuBusyGauge(const Inquiry& inquiry) {
  return GaugeDuringRanges(inquiry, &GpuDuringRanges::BusyShare);
}

Result<Gauge> GpuIdleGauge(const Inquiry& inquiry) {
  return GaugeDuringRanges(inquiry, &GpuDuringRanges::LongestGap);
}

}  // namespace gpuprof::impl
