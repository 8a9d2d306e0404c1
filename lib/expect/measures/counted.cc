// The measures of ranges that ProfileCounters counted.

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/counter_totals.h"
#include "lib/base/text.h"
#include "lib/expect/gauge.h"
#include "lib/format/counter_names.h"
#include "lib/report/counter_verdicts.h"

namespace gpuprof::impl {
namespace {

class CountedMeasure {
 public:
  CountedMeasure(const Inquiry& inquiry, bool counters_whole)
      : model_(inquiry.model),
        query_(inquiry.query),
        metric_(query_.text),
        // Each range has its counters or lacks them, so their own gaps cast no wider doubt.
        coverage_(Assess(model_, RangeSourcesOf(model_))),
        counters_whole_(counters_whole) {
    for (const Process& process : model_.processes)
      counters_.try_emplace(&process, model_, process);
  }

  Bounds Measure(const HitSet& set) const {
    Flaws flaws(model_, query_, set, coverage_, 0);
    if (flaws.unusable || set.hits.empty()) return flaws.Undefined();
    const bool in_doubt = flaws.doubtful || flaws.open_ended;
    const Gathered gathered = Gather(set);
    for (const std::string& sentence : gathered.doubts) flaws.Add(sentence);
    if (gathered.totals.ranges().empty()) return flaws.Undefined();
    const std::optional<Bounds> bounds = BoundsOf(gathered.totals);
    if (!bounds && gathered.doubts.empty()) flaws.Add(WhyNoValue(gathered.totals));
    if (!bounds) return flaws.Undefined();
    if (!in_doubt && !gathered.some_uncounted) return *bounds;
    if (!IsTotal()) return flaws.Undefined();
    return {bounds->low, kInfinity, true, flaws.text, true};
  }

  [[nodiscard]] std::string Evidence(const HitSet& set) const {
    std::string text;
    for (const CounterVerdict& verdict : VerdictsOf(Gather(set).totals)) {
      if (!verdict.sentence.empty()) text += Wrap(verdict.sentence, 100, "  ", "  ");
    }
    return text;
  }

 private:
  struct Gathered {
    CounterTotals totals;  // of the sure hits that were counted
    std::set<std::string> doubts;
    bool some_uncounted = false;
  };

  [[nodiscard]] Gathered Gather(const HitSet& set) const {
    std::map<const Process*, std::vector<std::uint32_t>> by_process;
    ForEachHit(set, Taken::kSure, [&](const Hit& hit) {
      const auto& range = static_cast<const RangeEvent&>(*hit.event);
      by_process[hit.process].push_back(
          static_cast<std::uint32_t>(hit.process->ranges.IndexOf(range)));
    });
    constexpr std::size_t kMostDoubts = 3;
    Gathered gathered;
    for (const auto& [process, ranges] : by_process) {
      for (const std::uint32_t index : Outermost(*process, ranges)) {
        const RangeEvent& range = process->ranges[index];
        const CountedRange* counted = counters_.at(process).Of(range);
        const bool usable = counted != nullptr && !counted->values.empty();
        if (usable) gathered.totals.Add(*counted);
        gathered.some_uncounted |= !usable;
        const bool explained = counted != nullptr && counted->doubt.empty();
        if (!explained && gathered.doubts.size() < kMostDoubts)
          gathered.doubts.insert(counted ? counted->doubt : WhyNotCounted(model_, range));
      }
    }
    return gathered;
  }

  // Whether further ranges could only raise it.
  [[nodiscard]] bool IsTotal() const {
    if (query_.quantity == Quantity::kCounter) return AddsUp(metric_);
    const Dimension dimension = SpecOf(query_.quantity).dimension;
    return dimension == Dimension::kCount || dimension == Dimension::kBytes;
  }

  [[nodiscard]] std::optional<double> ValueOf(const CounterTotals& totals) const {
    switch (query_.quantity) {
      case Quantity::kDramRead:
        return totals.Sum(counter::kDramRead);
      case Quantity::kDramWritten:
        return totals.Sum(counter::kDramWritten);
      case Quantity::kDramUtilization:
        return totals.DramUtilization();
      case Quantity::kInstructions:
        return totals.Sum(counter::kInstructions);
      case Quantity::kAchievedOccupancy:
        return totals.AchievedOccupancy();
      case Quantity::kTensorUtilization:
        return totals.TensorUtilization();
      case Quantity::kSectorsPerRequest:
        return totals.SectorsPerRequest();
      case Quantity::kBankConflicts:
        return totals.BankConflicts();
      case Quantity::kLocalMemoryTraffic:
        return totals.LocalMemoryBytes();
      default:
        return totals.Sum(metric_);
    }
  }

  [[nodiscard]] std::optional<Bounds> FlopBounds(const CounterTotals& totals) const {
    const std::optional<CounterTotals::FlopCount> flops = totals.Flops();
    if (!flops) return std::nullopt;
    // Each chip has its own counters for the tensor cores, so one that is missing leaves no sign.
    if (!counters_whole_) return Bounds{flops->sure, kInfinity};
    return Bounds{flops->sure, flops->sure + flops->maybe, true,
                  flops->maybe > 0 ? kHalfFlopsNote : ""};
  }

  // A ratio or an average has a value for each range, and they must all meet the bound.
  [[nodiscard]] std::optional<Bounds> EachValue(const CounterTotals& totals) const {
    Bounds bounds;
    for (const CountedRange* range : totals.ranges())
      bounds.values.push_back(range->values.at(metric_));
    std::sort(bounds.values.begin(), bounds.values.end());
    bounds.low = bounds.values.front();
    bounds.high = bounds.values.back();
    return bounds;
  }

  [[nodiscard]] std::optional<Bounds> BoundsOf(const CounterTotals& totals) const {
    if (query_.quantity == Quantity::kFlops) return FlopBounds(totals);
    const std::optional<double> value = ValueOf(totals);
    if (!value) return std::nullopt;
    if (query_.quantity == Quantity::kCounter && !IsTotal() && totals.ranges().size() > 1)
      return EachValue(totals);
    return Bounds{*value, *value};
  }

  [[nodiscard]] std::string WhyUncollected(const CounterTotals& totals) const {
    std::vector<std::string> collected;
    for (const auto& [name, value] : totals.ranges().front()->values) collected.emplace_back(name);
    const std::string suggestion = Suggest(metric_, collected);
    return absl::StrCat("The trace has no value of ", Quoted(metric_), ". ", suggestion,
                        suggestion.empty() ? "" : " ",
                        "To have a metric counted, name it in SetCounters or GPUPROF_COUNTERS.");
  }

  [[nodiscard]] std::string WhyNoValue(const CounterTotals& totals) const {
    const Quantity quantity = query_.quantity;
    if (quantity == Quantity::kCounter) return WhyUncollected(totals);
    if (quantity == Quantity::kFlops && !HasFlops(model_)) return kNoFlopsNote;
    if (totals.Sum(counter::kSmCycles) == 0.0 && !IsTotal())
      return "No kernel ran in the range, so there is no such value.";
    if (quantity == Quantity::kSectorsPerRequest &&
        totals.Sum(counter::kLoadRequests, counter::kStoreRequests) == 0.0)
      return "The range made no global load or store, so there is no such value.";
    if (quantity == Quantity::kDramUtilization && !totals.BusyNs())
      return "The time of the range's GPU work is unknown.";
    return "A counter that it needs has no value on this GPU.";
  }

  const Model& model_;
  const Query& query_;
  const std::string metric_;  // of Counter
  const Assessment coverage_;
  const bool counters_whole_;
  std::map<const Process*, RangeCounters> counters_;
};

}  // namespace

Result<Gauge> CountedGauge(const Inquiry& inquiry) {
  const Assessment coverage = Assess(inquiry.model, Bit(Source::kCounters));
  if (!coverage.known()) return Status(StatusCode::kFailedPrecondition, coverage.notes.front());
  const bool whole = coverage.state == CoverageState::kComplete;
  const auto counted = std::make_shared<const CountedMeasure>(inquiry, whole);
  Gauge gauge{[counted](const HitSet& set) { return counted->Measure(set); }};
  gauge.evidence = [counted](const HitSet& set) { return counted->Evidence(set); };
  if (!whole) gauge.remarks = coverage.notes;
  return gauge;
}

}  // namespace gpuprof::impl
