#include "tests/generator/truth.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "tests/generator/time_truth.h"

namespace gpuprof::generator {
namespace {

using internal::Quantity;

std::optional<Interval> PercentileTime(const Hits& hits, double percent) {
  if (!hits.certain()) return std::nullopt;
  std::vector<double> lows;
  std::vector<double> highs;
  for (const Entry* entry : hits.all) {
    const bool is_vague =
        entry->count.low != entry->count.high || entry->time_ns.high == kUnbounded;
    if (is_vague) return std::nullopt;
    lows.insert(lows.end(), static_cast<std::size_t>(entry->count.low), entry->time_ns.low);
    highs.insert(highs.end(), static_cast<std::size_t>(entry->count.low), entry->time_ns.high);
  }
  const auto of = [&](std::vector<double>& times) {
    std::sort(times.begin(), times.end());
    const double rank = percent / 100 * static_cast<double>(times.size() - 1);
    const double weight = rank - std::floor(rank);
    return (1 - weight) * times[static_cast<std::size_t>(std::floor(rank))] +
           weight * times[static_cast<std::size_t>(std::ceil(rank))];
  };
  constexpr double kRoundingNs = 1e-3;
  return Interval{of(lows) - kRoundingNs, of(highs) + kRoundingNs};
}

// A peak is reached at some allocation.
Interval PeakMemory(const Hits& hits) {
  Interval peak;
  for (const Entry* latest : hits.all) {
    const std::int64_t now_ns = latest->call.after_ns;
    Interval held;
    for (const Entry* entry : hits.sure) {
      if (entry->call.after_ns <= now_ns && now_ns < entry->freed.before_ns)
        held.low += entry->bytes.low;
    }
    for (const Entry* entry : hits.all) {
      if (entry->call.before_ns <= now_ns && now_ns <= entry->freed.after_ns)
        held.high += entry->bytes.high;
    }
    peak = {std::max(peak.low, held.low), std::max(peak.high, held.high)};
  }
  return peak;
}

// Per second, and divided by `peak`.
std::optional<Interval> DeclaredRate(const Hits& ranges, const Scene& scene,
                                     double RangeEntry::*declared, std::optional<double> peak) {
  if (!peak || !AreWholeRanges(ranges, scene)) return std::nullopt;
  double amount = 0;
  Interval busy;
  for (const Entry* range : ranges.all) {
    const double own = scene.ledger.ranges[range->range].*declared;
    const Interval time = BusyTime(GpuWorkOf(scene, range->range));
    if (own == 0 || time.low == 0) return std::nullopt;
    amount += own;
    busy = {busy.low + time.low, busy.high + time.high};
  }
  return Divided(Exactly(amount), busy, 1e9 / *peak);
}

Interval BytesOfEntry(const Entry& entry) { return entry.bytes; }

// Those that have no value for no records.
std::optional<Interval> MeasureSome(const Query& query, const Hits& hits, const Scene& scene) {
  const bool of_ranges = query.subject == Subject::kRanges;
  const Peaks& peaks = scene.ledger.peaks;
  switch (query.quantity) {
    case Quantity::kMaxTime:
      return Greatest(hits, TimeOfEach);
    case Quantity::kMedianTime:
      return PercentileTime(hits, 50);
    case Quantity::kPercentileTime:
      return PercentileTime(hits, query.number);
    case Quantity::kRegisters:
      return Greatest(hits, [](const Entry& entry) { return entry.registers; });
    case Quantity::kSharedMemory:
      return Greatest(hits, [](const Entry& entry) { return entry.shared_bytes; });
    case Quantity::kLocalMemory:
      return Greatest(hits, [](const Entry& entry) { return entry.local_bytes; });
    case Quantity::kOccupancy:
      return Least(hits, [](const Entry& entry) { return entry.occupancy; });
    case Quantity::kLongestGap:
      return of_ranges ? LongestIdleIn(hits, scene) : LongestGapBetween(hits, scene);
    case Quantity::kGpuBusy:
      return GpuBusyIn(hits, scene);
    case Quantity::kOverlap: {
      const std::optional<Hits> others = HitsOf(query.records.at(0), scene);
      return others ? OverlapOf(hits, *others, scene) : std::nullopt;
    }
    case Quantity::kBandwidth:
      if (of_ranges) return DeclaredRate(hits, scene, &RangeEntry::bytes, 1);
      if (!hits.certain() || Sum(hits, TotalTime).high == kUnbounded) return std::nullopt;
      // A record takes a nanosecond at least.
      return Divided(Sum(hits, BytesOfEntry),
                     {std::max(1.0, Sum(hits, TotalTime).low), Sum(hits, TotalTime).high}, 1e9);
    case Quantity::kBandwidthUtilization:
      return DeclaredRate(hits, scene, &RangeEntry::bytes, peaks.bytes_per_second);
    case Quantity::kFlopRate:
      return DeclaredRate(hits, scene, &RangeEntry::flops, 1);
    case Quantity::kFlopUtilization:
      return DeclaredRate(hits, scene, &RangeEntry::flops, peaks.flops_per_second);
    default:
      return std::nullopt;
  }
}

std::optional<Interval> MeasureAny(const Query& query, const Hits& hits, const Scene& scene) {
  switch (query.quantity) {
    case Quantity::kCount:
      return Sum(hits, [](const Entry& entry) { return entry.count; });
    case Quantity::kBytes:
      return Sum(hits, BytesOfEntry);
    case Quantity::kTotalTime:
      return Sum(hits, TotalTime);
    case Quantity::kPeakMemory:
      return PeakMemory(hits);
    case Quantity::kBusyTime:
      return BusyTime(hits);
    default:
      return hits.sure.empty() ? std::nullopt : MeasureSome(query, hits, scene);
  }
}

// The field, for a measure whose bound holds for every kernel; otherwise null.
Interval Entry::*FieldOfEachKernel(Quantity quantity) {
  if (quantity == Quantity::kBlocks) return &Entry::blocks;
  if (quantity == Quantity::kThreads) return &Entry::threads;
  return quantity == Quantity::kWaves ? &Entry::waves : nullptr;
}

std::optional<Truth> TruthOfOne(const Query& query, const Scene& scene,
                                std::optional<std::size_t> instance) {
  const std::optional<Hits> hits = HitsOf(query, scene, query.each ? instance : std::nullopt);
  if (!hits) return std::nullopt;
  if (const auto field = FieldOfEachKernel(query.quantity)) {
    if (hits->sure.empty()) return std::nullopt;
    const auto value = [&](const Entry& entry) { return entry.*field; };
    return Truth{Least(*hits, value), Greatest(*hits, value)};
  }
  std::optional<Interval> value = MeasureAny(query, *hits, scene);
  if (value && !query.divisor.empty()) {
    const std::optional<Truth> divisor = TruthOfOne(query.divisor[0], scene, instance);
    const bool finite = divisor && divisor->least.high < kUnbounded;
    value = finite ? Divided(*value, divisor->least) : std::nullopt;
  }
  return value ? std::optional(Truth{*value, *value}) : std::nullopt;
}

std::optional<Truth> TruthOfEach(const Query& query, const Scene& scene) {
  const std::optional<std::vector<bool>> meant = RangesMeant(query, *query.each, scene);
  if (!meant) return std::nullopt;
  const bool adds_up = (query.quantity == Quantity::kCount || query.quantity == Quantity::kBytes) &&
                       query.divisor.empty() && !query.unfreed;
  Truth truth{{kUnbounded, kUnbounded}, {0, 0}};
  for (std::size_t i = 0; i < meant->size(); ++i) {
    const PlacedRange& range = scene.placement.ranges[i];
    if (range.recorded == Fit::kNo || !(*meant)[i]) continue;
    if (range.whole != Fit::kYes && !adds_up) return std::nullopt;
    const std::optional<Truth> own = TruthOfOne(query, scene, i);
    if (!own) return std::nullopt;
    truth.past_edge |= range.whole != Fit::kYes;
    truth.least.low = std::min(truth.least.low, own->least.low);
    truth.greatest.high = std::max(truth.greatest.high, own->greatest.high);
    // Beside OnThread, another thread's instance may be passed over.
    const std::string thread = std::to_string(scene.ledger.ranges[i].thread_id);
    if (range.recorded != Fit::kYes || query.criteria.thread.value_or(thread) != thread) continue;
    truth.least.high = std::min(truth.least.high, own->least.high);
    truth.greatest.low = std::max(truth.greatest.low, own->greatest.low);
  }
  return truth;
}

// No threshold is repeated here. A program has no finding about what it never did, and has one for
// a call that failed.
std::optional<Truth> TruthOfFindings(const std::string& kind, const Scene& scene) {
  const auto is_cause = [&](const Entry& entry) {
    if (kind == "failed_calls") return entry.failed;
    if (kind == "pageable_*") return entry.transfer && entry.transfer->pageable;
    if (kind == "um_*") return entry.settled_ns != 0;
    return entry.subject == Subject::kAllocations;
  };
  Hits causes;
  for (const Placed& placed : scene.placement.entries) {
    if (is_cause(placed.entry)) causes.Add(placed.entry, placed.recorded);
  }
  const Interval count{kind == "failed_calls" && !causes.sure.empty() ? 1.0 : 0.0,
                       causes.all.empty() ? 0 : kUnbounded};
  return Truth{count, count};
}

}  // namespace

std::optional<Truth> TruthOf(const Query& query, const Ledger& ledger, const Placement& placement) {
  const Scene scene{ledger, placement};
  if (query.subject == Subject::kFindings) return TruthOfFindings(query.name.value_or("*"), scene);
  return query.each ? TruthOfEach(query, scene) : TruthOfOne(query, scene, std::nullopt);
}

}  // namespace gpuprof::generator
