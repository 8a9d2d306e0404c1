// The median and the other percentiles of the records' durations.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "lib/expect/gauge.h"

namespace gpuprof::impl {
namespace {

// Between the two nearest ranks, in proportion. Reorders the values, of which there must be some.
double InterpolatedPercentile(std::vector<std::int64_t>& values, double percent) {
  const double place = percent * static_cast<double>(values.size() - 1) / 100;
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(place);
  std::nth_element(values.begin(), below, values.end());
  if (below + 1 == values.end()) return static_cast<double>(*below);
  const std::int64_t above = *std::min_element(below + 1, values.end());
  const double beyond = place - static_cast<double>(below - values.begin());
  return static_cast<double>(*below) + beyond * static_cast<double>(above - *below);
}

Bounds PercentileBounds(const Inquiry& inquiry, const HitSet& set, double percent) {
  const Flaws flaws(inquiry, set, kHasTime);
  std::vector<std::int64_t> times;
  ForEachHit(set, Taken::kSure, [&](const Hit& hit) { times.push_back(hit.event->duration()); });
  if (flaws.unusable || flaws.open_ended || times.empty()) return flaws.Undefined();

  // The records in doubt can move it no further than if they all were the shortest, or the longest.
  const auto [shortest, longest] = std::minmax_element(
      set.hits.begin(), set.hits.end(),
      [](const Hit& a, const Hit& b) { return a.event->duration() < b.event->duration(); });
  const auto with_doubtful_as = [&](const Hit& extreme) {
    std::vector<std::int64_t> filled = times;
    filled.resize(set.hits.size(), extreme.event->duration());
    return InterpolatedPercentile(filled, percent);
  };
  const double low = with_doubtful_as(*shortest);
  return {low, flaws.doubtful ? with_doubtful_as(*longest) : low, true, flaws.text};
}

Gauge GaugeOfPercentile(const Inquiry& inquiry, double percent) {
  Gauge gauge{
      [inquiry, percent](const HitSet& set) { return PercentileBounds(inquiry, set, percent); }};
  gauge.judges_records = true;
  return gauge;
}

}  // namespace

Result<Gauge> MedianTimeGauge(const Inquiry& inquiry) { return GaugeOfPercentile(inquiry, 50); }

Result<Gauge> PercentileTimeGauge(const Inquiry& inquiry) {
  return GaugeOfPercentile(inquiry, inquiry.query.number);
}

}  // namespace gpuprof::impl
