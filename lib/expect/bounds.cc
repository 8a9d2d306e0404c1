#include "lib/expect/bounds.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/analyze/occupancy.h"
#include "lib/analyze/peak.h"
#include "lib/analyze/samples.h"
#include "lib/base/text.h"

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

// Measures what is sure, or all that may be.
class Measurer {
 public:
  Measurer(const Model& model, const Query& query, const HitSet& set, bool all)
      : model_(model), query_(query), set_(set), all_(all) {}

  // Nothing if it is not defined for no records, or for a record that lacks what it takes.
  [[nodiscard]] std::optional<double> Measure() const {
    switch (query_.quantity) {
      case Quantity::kCount:
        return Sum([](const Hit& hit) { return hit.count; });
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
      if (all_ || hit.sure()) fn(hit);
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
    PeakMemory peak;
    const Process* previous = nullptr;
    std::int64_t most = 0;
    ForEach([&](const Hit& hit) {
      // What was left allocated at a Detach may still be there in the next attachment.
      const bool carried_on = all_ && IsLaterAttachment(previous, hit.process);
      if (std::exchange(previous, hit.process) != hit.process && !carried_on) peak = {};
      const Lifetime& allocation = hit.process->memory.regions()[hit.region()];
      const bool early = !all_ && allocation.maybe_freed_ns != 0;
      peak.Add(hit.event->start, allocation.bytes,
               early ? allocation.maybe_freed_ns : allocation.freed_ns);
      most = std::max(most, peak.peak());
    });
    return static_cast<double>(most);
  }
  // Of the kernels that have one.
  [[nodiscard]] std::optional<double> LeastOccupancy() const {
    std::optional<double> least;
    ForEach([&](const Hit& hit) {
      if (const auto occupancy = OccupancyOf(model_.ShapeOf(*hit.event), *hit.process))
        least = std::min(least.value_or(kInfinity), occupancy->fraction);
    });
    return least;
  }

  const Model& model_;
  const Query& query_;
  const HitSet& set_;
  bool all_;
};

// Follows "3 matching records".
const char* WordsFor(Doubt doubt) {
  switch (doubt) {
    case Doubt::kStream:
      return " may or may not have run on that stream.";
    case Doubt::kDirection:
      return " may or may not go that way.";
    case Doubt::kWait:
      return " may or may not have made the host wait: a copy, memset or free with no record of "
             "what it did, an upload of pageable memory that the driver staged this time, or the "
             "end of a context.";
    case Doubt::kMemory:
      return " may or may not be memory that the program asked for.";
    default:
      return " may or may not belong: a thread with no range launched it meanwhile, its call or "
             "its token's range is missing, or it falls in several kernels or allocations. Give "
             "worker threads a Range with a Token, or use During.";
  }
}

// What keeps a set's hits from giving an exact value.
struct Flaws {
  std::map<Doubt, std::uint64_t> doubtful;
  std::uint64_t untimed = 0;
  bool unsized = false;
  bool maybe_freed = false;
  const char* no_occupancy = nullptr;  // why some kernel has none

  Flaws(const Model& model, const Query& query, const HitSet& set) {
    const bool of_time = SpecOf(query.quantity).dimension == Dimension::kTime;
    const bool of_work_bytes =
        query.quantity == Quantity::kBytes && IsGpuWork(SpecOf(query.subject).kind);
    const Process* previous = nullptr;
    for (const Hit& hit : set.hits) {
      const Shape& shape = model.ShapeOf(*hit.event);
      if (!hit.sure()) ++doubtful[hit.doubt];
      if (of_time && (!hit.event->timed() || hit.cut)) ++untimed;
      if (of_work_bytes && !shape.size()) unsized = true;
      if (query.quantity == Quantity::kPeakMemory) {
        maybe_freed |= hit.process->memory.regions()[hit.region()].EndIsInDoubt();
        maybe_freed |= IsLaterAttachment(std::exchange(previous, hit.process), hit.process);
      }
      if (query.quantity == Quantity::kOccupancy && !OccupancyOf(shape, *hit.process))
        no_occupancy = WhyOccupancyIsUnknown(shape, *hit.process);
    }
  }

  [[nodiscard]] std::string Text(const HitSet& set) const {
    std::string text = set.unseen;
    const auto add = [&](const std::string& sentence) {
      absl::StrAppend(&text, text.empty() ? "" : " ", sentence);
    };
    for (const auto& [doubt, count] : doubtful)
      add(Counted(count, "matching record") + WordsFor(doubt));
    if (untimed > 0)
      add(Counted(untimed, "matching record") + " had not ended, or lacks a usable time.");
    if (maybe_freed) add(kMaybeFreedNote);
    if (no_occupancy != nullptr) add(no_occupancy);
    return text;
  }
};

}  // namespace

Bounds MeasureHits(const Model& model, const Query& query, const HitSet& set,
                   const Assessment& coverage) {
  const Quantity quantity = query.quantity;
  const bool of_time = SpecOf(quantity).dimension == Dimension::kTime;
  if (coverage.unsure || (of_time && coverage.bad_times)) return {0, kInfinity, false};
  const Flaws flaws(model, query, set);
  const std::string doubt = flaws.Text(set);
  // With a free missing, a peak may be too high as well as too low.
  if (quantity == Quantity::kPeakMemory && coverage.lower_bound)
    return {0, kInfinity, false, doubt};

  const std::optional<double> sure = Measurer(model, query, set, false).Measure();
  const bool may_be_more = !flaws.doubtful.empty() || flaws.maybe_freed;
  const std::optional<double> all =
      may_be_more ? Measurer(model, query, set, true).Measure() : sure;
  if (!sure || !all) {
    return {0, kInfinity, false,
            doubt.empty() ? "No record matches, so there is no such value." : doubt};
  }
  const bool open_ended = coverage.lower_bound || !set.unseen.empty() || flaws.untimed > 0 ||
                          flaws.unsized || flaws.no_occupancy != nullptr;
  if (quantity == Quantity::kMedianTime && (open_ended || may_be_more))
    return {0, kInfinity, false, doubt};
  // More kernels can only lower the least occupancy, and can only raise the other measures.
  if (quantity == Quantity::kOccupancy) return {open_ended ? 0 : *all, *sure, true, doubt};
  if (open_ended) return {*sure, kInfinity, true, doubt};
  return {*sure, *all, true, doubt};
}

Truth Compare(const Bounds& bounds, Relation relation, double bound) {
  if (!bounds.defined || std::isnan(bound)) return Truth::kUnknown;
  const auto decide = [](bool always, bool never) {
    if (always) return Truth::kTrue;
    return never ? Truth::kFalse : Truth::kUnknown;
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
