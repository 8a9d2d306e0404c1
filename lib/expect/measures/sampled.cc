// The measures of Kernels and Ranges that come from the GPU metrics. Each is of all the selected
// work together. Where that shares its samples, only bounds are known.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lib/analyze/range_counters.h"
#include "lib/analyze/read_limit.h"
#include "lib/analyze/sampled_verdict.h"
#include "lib/expect/gauge.h"
#include "lib/expect/measures/work_of_ranges.h"

namespace gpuprof::impl {
namespace {

// Tallies the work that is sure to be each hit set's.
class SetTallies {
 public:
  SetTallies(const Inquiry& inquiry, const WorkOfRanges* ranges)
      : inquiry_(inquiry), tallies_(inquiry.matching.sets.size()) {
    std::map<const Process*, std::vector<Member>> members;
    Allowance allowance("This check", "Narrow it to a range or a name");
    HitSet room;
    for (std::size_t set = 0; set < tallies_.size(); ++set) {
      const HitSet& filled = inquiry.matching.sets[set].Filled(room);
      places_[filled.instance] = set;
      allowance.Charge(filled.hits.size() * sizeof(Member));
      ForEachHit(filled, Taken::kSure, [&](const Hit& hit) {
        members[hit.process].push_back({hit.event, &tallies_[set]});
      });
    }
    for (const auto& [process, of_process] : members) {
      devices_ = SamplesByDevice(inquiry.model, *process);
      if (ranges != nullptr) {
        AddWorkOfRanges(*process, ranges->all_work(), of_process);
      } else {
        for (const Member& kernel : of_process)
          kernel.tally->Add(inquiry.model, *process, devices_, Kind::kKernel, *kernel.event);
      }
      for (const Member& member : of_process) member.tally->Finish();
    }
    devices_.clear();
  }

  const SampledTotals& Of(const HitSet& set) { return tallies_[places_.at(set.instance)].Finish(); }

 private:
  struct Member {
    const Event* event;
    SampleTally* tally;
  };

  void AddWorkOfRanges(const Process& process, const Selection& all_work,
                       const std::vector<Member>& ranges) {
    const Model& model = inquiry_.model;
    std::vector<bool> shapes(model.shapes.size());
    std::multimap<const Event*, SampleTally*> by_range;
    for (const Member& range : ranges) {
      shapes[range.event->shape] = true;
      by_range.emplace(range.event, range.tally);
    }
    const RangeMatcher matcher(model, process, shapes);
    Attributor attributor(model, process);
    // Work in two ranges of one set counts once.
    std::vector<const Event*> last_added(tallies_.size());
    all_work.ForEachWork(process, [&](Kind kind, const Event& work) {
      matcher.ForEachInstance(attributor.Of(kind, work), [&](std::size_t instance, Match match) {
        if (match != Match::kYes) return;
        const auto [first, last] =
            by_range.equal_range(&process.ranges[matcher.instances()[instance]]);
        for (auto entry = first; entry != last; ++entry) {
          const auto set = static_cast<std::size_t>(entry->second - tallies_.data());
          if (std::exchange(last_added[set], &work) != &work)
            entry->second->Add(model, process, devices_, kind, work);
        }
      });
    });
  }

  Inquiry inquiry_;
  std::vector<SampleTally> tallies_;
  std::map<const RangeEvent*, std::size_t> places_;  // in tallies_, by a set's instance
  std::map<std::uint32_t, DeviceSamples> devices_;
};

bool IsSampledShare(Quantity quantity) {
  return SpecOf(quantity).dimension == Dimension::kFraction;
}

// An end is NaN if the chip lacks a metric.
Bounds SampledBounds(Quantity quantity, const SampledTotals& totals) {
  const SampledAmounts& least = totals.least;
  const SampledAmounts& most = totals.most;
  // Much of what such samples count is the idle GPU's own traffic.
  const double traffic_is_own = totals.diluted() ? 0 : 1;
  const auto kernel_ns = static_cast<double>(totals.kernel_ns);
  switch (quantity) {
    case Quantity::kDramRead:
      return {traffic_is_own * least[Sampled::kDramRead], most[Sampled::kDramRead]};
    case Quantity::kDramWritten:
      return {traffic_is_own * least[Sampled::kDramWrite], most[Sampled::kDramWrite]};
    case Quantity::kDramUtilization:
      return {traffic_is_own * totals.least_dram_bytes / totals.peak_dram_bytes,
              totals.most_dram_bytes / totals.peak_dram_bytes};
    case Quantity::kTensorUtilization:
      return {least[Sampled::kTensorActive] / kernel_ns, most[Sampled::kTensorActive] / kernel_ns};
    case Quantity::kAchievedOccupancy:
      return {least[Sampled::kWarpsActive] / most[Sampled::kSmActive],
              least[Sampled::kSmActive] > 0
                  ? most[Sampled::kWarpsActive] / least[Sampled::kSmActive]
                  : 1};
    default:
      // In this order, std::max keeps a NaN.
      return {std::max(least[Sampled::kInstructions] - totals.most_added_instructions, 0.0),
              std::max(most[Sampled::kInstructions] - totals.least_added_instructions, 0.0)};
  }
}

std::string WhySamplesGiveBounds(const SampledTotals& totals) {
  // With this much of its time in own samples, the bounds decide all but the closest checks.
  constexpr double kEnoughOwn = 0.9;
  const std::string cause =
      absl::StrFormat("Only %.0f%% of the work's time lies in samples of its own; the rest: %s.",
                      std::floor(100.0 * static_cast<double>(totals.own_ns) /
                                 static_cast<double>(std::max<std::int64_t>(1, totals.busy_ns))),
                      WhySamplesAreNotOwn(totals));
  if (!IntervalMayResolve(totals)) {
    return totals.foreign_ns > 0
               ? cause + " Record all its work, while no other process uses the GPU."
               : cause;
  }
  const std::optional<std::int64_t> interval_ns = totals.IntervalToResolveNs(kEnoughOwn);
  return absl::StrCat(totals.all_own() ? "The work is too brief for its samples." : cause,
                      interval_ns ? " Record with " + GpuMetricsFlag(*interval_ns) + ", or run"
                                  : std::string(" Run"),
                      " it alone in a loop.");
}

Bounds MeasureSampled(Quantity quantity, Flaws flaws, const SampledTotals& totals) {
  const bool share = IsSampledShare(quantity);
  const bool lacks_work = flaws.open_ended || flaws.doubtful || totals.untimed > 0;
  if (flaws.unusable || (share && lacks_work)) return flaws.Undefined();
  const bool of_sms =
      quantity == Quantity::kAchievedOccupancy || quantity == Quantity::kTensorUtilization;
  if (share && (of_sms ? totals.kernel_ns : totals.busy_ns) == 0)
    return UnknownBounds("No such GPU work ran, so there is no such value.");

  Bounds bounds = SampledBounds(quantity, totals);
  if (std::isnan(bounds.low) || std::isnan(bounds.high))
    return UnknownBounds("The trace lacks the metric behind this measure for that device.");
  if (!totals.all_own() || totals.diluted()) {
    flaws.Add(WhySamplesGiveBounds(totals));
  } else if (!bounds.exact()) {
    flaws.Add(
        "How many instructions tracing adds is not known for this GPU and CUPTI. Use "
        "ProfileCounters.");
  }
  if (totals.sampled_ns() == 0 && !bounds.exact()) return flaws.Undefined();
  if (share && !bounds.exact()) bounds.high = std::min(bounds.high, std::max(1.0, bounds.low));
  if (lacks_work) bounds.high = kInfinity;
  if (!bounds.exact()) bounds.doubt = flaws.text;
  bounds.only_rises = !share;
  return bounds;
}

std::string SampledEvidence(const SampledTotals& totals) {
  const SampledVerdict verdict = JudgeSamples(totals);
  if (verdict.limit == SampledVerdict::Limit::kUnknown) return "";
  return absl::StrCat("  By the GPU metrics it is ", verdict.words(), " (", verdict.reason, ").\n");
}

}  // namespace

// The source's gaps do not join the coverage: a hole matters only to the work that ran in it.
Result<Gauge> SampledGauge(const Inquiry& inquiry) {
  const Assessment coverage = Assess(inquiry.model, Bit(Source::kGpuMetrics));
  // Exact counters come first. If they were asked for in vain, their cause is the one to tell.
  const bool counted = Claims(inquiry.model, Source::kCounters) &&
                       (HasCounterRows(inquiry.model) || !coverage.known());
  if (counted && inquiry.query.subject == Subject::kRanges) return CountedGauge(inquiry);
  if (!coverage.known()) return Status(StatusCode::kFailedPrecondition, coverage.notes.front());

  std::shared_ptr<WorkOfRanges> ranges;
  if (inquiry.query.subject == Subject::kRanges) ranges = std::make_shared<WorkOfRanges>(inquiry);
  const auto tallies = std::make_shared<SetTallies>(inquiry, ranges.get());
  // One instance may launch nothing, and so read nothing. If all do, nothing was measured.
  const bool unmatched = !inquiry.matching.AnyHit([](const Hit&) { return true; });
  Gauge gauge{[inquiry, ranges, tallies, unmatched](const HitSet& set) {
    const Flaws flaws = ranges ? ranges->FlawsOf(set) : Flaws(inquiry, set, kHasTime);
    if (unmatched) return flaws.Undefined();
    return MeasureSampled(inquiry.query.quantity, flaws, tallies->Of(set));
  }};
  gauge.evidence = [tallies](const HitSet& set) { return SampledEvidence(tallies->Of(set)); };
  if (coverage.state != CoverageState::kComplete) gauge.remarks = coverage.notes;
  return gauge;
}

}  // namespace gpuprof::impl
