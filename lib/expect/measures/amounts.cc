// Counts, sizes and times that add up.

#include <cstdint>
#include <map>
#include <optional>

#include "lib/analyze/intervals.h"
#include "lib/expect/gauge.h"

namespace gpuprof::impl {
namespace {

template <class F>
Gauge SumGauge(const Inquiry& inquiry, unsigned uses, F amount) {
  return {[inquiry, uses, amount](const HitSet& set) {
    return RisingBounds(Flaws(inquiry, set, uses), [&](Taken taken) {
      std::int64_t total = 0;
      ForEachHit(set, taken, [&](const Hit& hit) { AddTo(total, amount(hit)); });
      return static_cast<double>(total);
    });
  }};
}

std::int64_t DurationOfHit(const Hit& hit) { return hit.event->duration(); }

// Summed over processes, whose clocks need not agree.
double BusyTimeOfHits(const HitSet& set, Taken taken) {
  std::map<const Process*, BusyTime> times;
  ForEachHit(set, taken, [&](const Hit& hit) {
    if (hit.event->timed()) times[hit.process].Add(hit.event->start, hit.event->end);
  });
  double total = 0;
  for (const auto& [process, time] : times) total += static_cast<double>(time.busy());
  return total;
}

}  // namespace

Result<Gauge> CountGauge(const Inquiry& inquiry) {
  return SumGauge(inquiry, 0, [](const Hit& hit) { return hit.count; });
}

Result<Gauge> BytesGauge(const Inquiry& inquiry) {
  return SumGauge(inquiry, kHasBytes, [](const Hit& hit) { return hit.bytes; });
}

Result<Gauge> TotalTimeGauge(const Inquiry& inquiry) {
  return SumGauge(inquiry, kHasTime, DurationOfHit);
}

Result<Gauge> MaxTimeGauge(const Inquiry& inquiry) {
  Gauge gauge{[inquiry](const HitSet& set) {
    return RisingBounds(Flaws(inquiry, set, kHasTime),
                        [&](Taken taken) { return MostOf(set, taken, DurationOfHit); });
  }};
  gauge.judges_records = true;
  return gauge;
}

Result<Gauge> BusyTimeGauge(const Inquiry& inquiry) {
  return Gauge{[inquiry](const HitSet& set) {
    return RisingBounds(Flaws(inquiry, set, kHasTime),
                        [&](Taken taken) { return BusyTimeOfHits(set, taken); });
  }};
}

}  // namespace gpuprof::impl
