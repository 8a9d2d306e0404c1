#include "lib/expect/bounds.h"

#include <cmath>
#include <map>

#include "lib/analyze/occupancy.h"
#include "lib/analyze/peak.h"
#include "lib/analyze/samples.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// Each of these measures the sure hits, or all of them.
class Measurer {
 public:
  Measurer(const Model& model, const Query& query, const HitSet& set, bool all)
      : model_(model), query_(query), set_(set), all_(all) {}

  // Nothing if it is not defined for no records, or for a record that lacks what it takes.
  [[nodiscard]] std::optional<double> Measure() const {
    switch (query_.quantity) {
      case Quantity::kCount:
        return Sum([&](const Hit& hit) {
          return query_.subject == Subject::kGpuPageFaults
                     ? static_cast<const MemoryEvent*>(hit.event)->amount()
                     : 1;
        });
      case Quantity::kBytes:
        return Sum([](const Hit& hit) { return hit.bytes; });
      case Quantity::kTotalTime:
        return Sum([](const Hit& hit) { return hit.event->duration(); });
      case Quantity::kMaxTime:
        return Most([](const Hit& hit) { return static_cast<double>(hit.event->duration()); });
      case Quantity::kRegisters:
        return Most([&](const Hit& hit) {
          return static_cast<double>(model_.ShapeOf(*hit.event).registers);
        });
      case Quantity::kMedianTime:
        return Median();
      case Quantity::kBusyTime:
        return Busy();
      case Quantity::kPeakMemory:
        return Peak();
      default:
        return LeastOccupancy();
    }
  }

 private:
  template <class F>
  void ForEach(F fn) const {
    for (const Hit& hit : set_.hits) {
      if (all_ || hit.sure) fn(hit);
    }
  }
  template <class F>
  [[nodiscard]] double Sum(F amount) const {
    std::int64_t total = 0;
    ForEach([&](const Hit& hit) { AddTo(total, amount(hit)); });
    return static_cast<double>(total);
  }
  template <class F>
  [[nodiscard]] std::optional<double> Most(F amount) const {
    std::optional<double> most;
    ForEach([&](const Hit& hit) { most = std::max(most.value_or(-kInfinity), amount(hit)); });
    return most;
  }
  [[nodiscard]] std::optional<double> Median() const {
    Samples samples;
    ForEach([&](const Hit& hit) { samples.AddDuration(*hit.event); });
    const std::optional<Statistics> stats = samples.Summarize();
    return stats ? std::optional(stats->median) : std::nullopt;
  }
  // Summed over processes, whose clocks need not agree.
  [[nodiscard]] double Busy() const {
    std::map<const Process*, BusyTime> times;
    ForEach([&](const Hit& hit) {
      if (hit.event->timed()) times[hit.process].Add(hit.event->start, hit.event->end);
    });
    double total = 0;
    for (const auto& [process, time] : times) total += static_cast<double>(time.busy());
    return total;
  }
  // Of the process with the highest.
  [[nodiscard]] double Peak() const {
    std::map<const Process*, PeakMemory> peaks;
    std::int64_t most = 0;
    ForEach([&](const Hit& hit) {
      const MemoryMap& memory = hit.process->memory;
      PeakMemory& peak = peaks[hit.process];
      peak.Add(hit.event->start, memory.regions()[memory.RegionOf(hit.process->allocations.IndexOf(
                                     *static_cast<const MemoryEvent*>(hit.event)))]);
      most = std::max(most, peak.peak());
    });
    return static_cast<double>(most);
  }
  [[nodiscard]] std::optional<double> LeastOccupancy() const {
    const std::optional<double> negated = Most([&](const Hit& hit) {
      const Shape& shape = model_.ShapeOf(*hit.event);
      const std::optional<Occupancy> occupancy =
          OccupancyOf(shape, hit.process->Device(shape.device));
      return occupancy ? -occupancy->fraction : kInfinity;
    });
    return negated && *negated != kInfinity ? std::optional(-*negated) : std::nullopt;
  }

  const Model& model_;
  const Query& query_;
  const HitSet& set_;
  bool all_;
};

}  // namespace

Bounds MeasureHits(const Model& model, const Query& query, const HitSet& set,
                   const Assessment& coverage) {
  const bool of_time = SpecOf(query.quantity).dimension == Dimension::kTime;
  if (coverage.unsure || (of_time && coverage.bad_times)) return {0, kInfinity, false};
  std::uint64_t doubtful = 0;
  std::uint64_t untimed = 0;
  bool unsized = false;
  for (const Hit& hit : set.hits) {
    const bool cut =
        query.subject == Subject::kRanges && static_cast<const RangeEvent*>(hit.event)->cut;
    doubtful += hit.sure ? 0 : 1;
    unsized = unsized ||
              (query.quantity == Quantity::kBytes && SpecOf(query.subject).kind <= Kind::kMemset &&
               !model.ShapeOf(*hit.event).size());
    untimed += of_time && (!hit.event->timed() || cut) ? 1 : 0;
  }
  std::string doubt;
  if (doubtful > 0) {
    doubt = Counted(doubtful, "matching record") +
            " may or may not belong: a thread with no range launched it meanwhile, its call is "
            "missing, or it falls in several kernels or allocations. Give worker threads a Range "
            "with a Token, or use During.";
  }
  if (untimed > 0)
    doubt += (doubt.empty() ? "" : " ") + Counted(untimed, "matching record") +
             " had not ended, or lacks a usable time.";

  const std::optional<double> sure = Measurer(model, query, set, false).Measure();
  const std::optional<double> all =
      doubtful == 0 ? sure : Measurer(model, query, set, true).Measure();
  const bool open_ended = coverage.lower_bound || untimed > 0 || unsized;
  if (!sure || !all) {
    if (doubt.empty())
      doubt = set.hits.empty() ? "No record matches, so there is no such value."
                               : "The trace lacks the device's limits.";
    return {0, kInfinity, false, doubt};
  }
  if (query.quantity == Quantity::kMedianTime && (open_ended || doubtful > 0))
    return {0, kInfinity, false, doubt};
  if (query.quantity == Quantity::kOccupancy) return {open_ended ? 0 : *all, *sure, true, doubt};
  // With a free missing, a peak may be too high as well as too low.
  if (query.quantity == Quantity::kPeakMemory && open_ended) return {0, kInfinity, false, doubt};
  if (open_ended) return {*sure, kInfinity, true, doubt};
  return {*sure, *all, true, doubt};
}

Truth Compare(const Bounds& bounds, Relation relation, double bound) {
  if (!bounds.defined || std::isnan(bound)) return Truth::kUnknown;
  const auto decide = [](bool always, bool never) {
    return always ? Truth::kTrue : never ? Truth::kFalse : Truth::kUnknown;
  };
  const bool only = bounds.low == bound && bounds.high == bound;
  const bool outside = bound < bounds.low || bound > bounds.high;
  switch (relation) {
    case Relation::kEqual:
      return decide(only, outside);
    case Relation::kNotEqual:
      return decide(outside, only);
    case Relation::kLess:
      return decide(bounds.high < bound, bounds.low >= bound);
    case Relation::kLessEqual:
      return decide(bounds.high <= bound, bounds.low > bound);
    case Relation::kGreater:
      return decide(bounds.low > bound, bounds.high <= bound);
    default:
      return decide(bounds.low >= bound, bounds.high < bound);
  }
}

}  // namespace gpuprof::impl
