// Counts, sizes and times that add up.

#include <cstdint>
#include <map>
#include <optional>

#include "lib/analyze/intervals.h"
#include "lib/expect/gauge.h"

namespace gpuprof::impl {
namespace {

// `value` takes the Amounts of a set's hits, and gives nothing if there is no such value.
template <class F>
Gauge GaugeOfTotals(const Inquiry& inquiry, unsigned uses, F value) {
  Gauge gauge{[inquiry, uses, value](const HitSet& set) {
    const HitTotals totals = set.Totals(inquiry.model);
    const Flaws flaws(inquiry.query, set, totals, inquiry.matching.coverage, uses);
    return RisingBounds(flaws, [&](Taken taken) {
      return value(taken == Taken::kSure ? totals.sure : totals.all);
    });
  }};
  gauge.reads_totals = true;
  return gauge;
}

Gauge SumGauge(const Inquiry& inquiry, unsigned uses, std::int64_t HitTotals::Amounts::*sum) {
  return GaugeOfTotals(inquiry, uses, [sum](const HitTotals::Amounts& amounts) {
    return static_cast<double>(amounts.*sum);
  });
}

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
  return SumGauge(inquiry, 0, &HitTotals::Amounts::count);
}

Result<Gauge> BytesGauge(const Inquiry& inquiry) {
  return SumGauge(inquiry, kHasBytes, &HitTotals::Amounts::bytes);
}

Result<Gauge> TotalTimeGauge(const Inquiry& inquiry) {
  return SumGauge(inquiry, kHasTime, &HitTotals::Amounts::ns);
}

Result<Gauge> MaxTimeGauge(const Inquiry& inquiry) {
  Gauge gauge = GaugeOfTotals(inquiry, kHasTime, [](const HitTotals::Amounts& amounts) {
    return amounts.hits > 0 ? std::optional(static_cast<double>(amounts.longest_ns)) : std::nullopt;
  });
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
