// The three reports of ProfileCounters: range_counters, roofline and counter_sum.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/counter_totals.h"
#include "lib/base/text.h"
#include "lib/format/counter_names.h"
#include "lib/report/catalog.h"
#include "lib/report/counter_verdicts.h"

namespace gpuprof::impl {
namespace {

// The ranges of one name in one process.
struct CounterGroup {
  std::string name;
  Cells key;  // the process, if there are several, and the name
  std::int64_t instances = 0;
  CounterTotals totals;
};

// Calls fn(group) in the order in which the names first began, and notes what is missing.
template <class F>
void ForEachCounterGroup(ReportBuilder& report, F fn) {
  const CountedRange nothing;
  for (const Process& process : report.model.processes) {
    const RangeCounters counters(report.model, process);
    if (counters.empty()) continue;
    std::map<std::string, std::vector<std::uint32_t>> by_name;
    std::vector<std::string> names;
    report.selection.ForEach<RangeEvent>(process, Kind::kRange, [&](const RangeEvent& range) {
      if (report.model.ShapeOf(range).type == kMark) return;
      const auto [entry, added] = by_name.try_emplace(report.model.RangeName(range));
      if (added) names.push_back(entry->first);
      entry->second.push_back(static_cast<std::uint32_t>(process.ranges.IndexOf(range)));
    });
    for (const std::string& name : names) {
      CounterGroup group{name, report.ProcessCell(process), 0, {}};
      group.key.emplace_back(name);
      const RangeEvent* uncounted = nullptr;
      bool any_counted = false;
      for (const std::uint32_t index : Outermost(process, by_name[name])) {
        const CountedRange* counted = counters.Of(process.ranges[index]);
        if (counted == nullptr) uncounted = &process.ranges[index];
        if (counted != nullptr && !counted->doubt.empty()) report.Note(counted->doubt);
        any_counted |= counted != nullptr;
        group.totals.Add(counted != nullptr ? *counted : nothing);
        ++group.instances;
      }
      // Libraries' NVTX ranges would each get a blank row.
      const bool own = uncounted && (report.model.ShapeOf(*uncounted).flags & kRangeNvtx) == 0;
      if (own) report.Note(WhyNotCounted(report.model, *uncounted));
      if (own || any_counted) fn(group);
    }
  }
}

Cell CounterCell(std::optional<double> value) {
  if (!value) return {};
  const bool whole = *value == std::floor(*value) && std::abs(*value) < 0x1p63;
  return whole ? Cell(static_cast<std::int64_t>(*value)) : Cell(*value);
}

Cell RealCell(std::optional<double> value, double factor = 1) {
  return value ? Cell(*value * factor) : Cell();
}

Cell VerdictCell(ReportBuilder& report, const CounterGroup& group) {
  std::string labels;
  for (const CounterVerdict& verdict : VerdictsOf(group.totals)) {
    absl::StrAppend(&labels, labels.empty() ? "" : ", ", verdict.label);
    if (!verdict.sentence.empty()) report.Note(Quoted(group.name) + ": " + verdict.sentence);
  }
  return If(!labels.empty(), labels);
}

// FLOPs, DRAM Bytes, FLOPs/Byte, GFLOP/s, Roof and Share of Roof.
Cells RooflineCells(const CounterTotals& totals, double flops) {
  const std::optional<double> bytes = totals.DramBytes();
  const std::optional<double> memory_ns = totals.MemoryRoofNs();
  const std::optional<double> compute_ns = totals.ComputeRoofNs();
  const double ns = totals.BusyNs().value_or(0);
  Cells cells = {CounterCell(flops), CounterCell(bytes), bytes > 0 ? Cell(flops / *bytes) : Cell(),
                 ns > 0 ? Cell(flops / ns) : Cell()};
  if (memory_ns && compute_ns && ns > 0) {
    cells.emplace_back(std::string(*memory_ns >= *compute_ns ? "memory" : "compute"));
    cells.push_back(Percent(std::max(*memory_ns, *compute_ns), ns));
  }
  cells.resize(6);
  return cells;
}

}  // namespace

void RangeCountersTable(ReportBuilder& report) {
  report.AddProcess()
      .AddKey("Range")
      .Add("Verdict", Unit::kText)
      .Add("Instances", Unit::kCount)
      .Add("GPU Time", Unit::kNanoseconds)
      .Add("Sectors/Request", Unit::kCount)
      .Add("Bank Conflicts", Unit::kCount);
  report.Add("DRAM Read", Unit::kBytes)
      .Add("DRAM Written", Unit::kBytes)
      .Add("DRAM Utilization", Unit::kPercent)
      .Add("Local Traffic", Unit::kBytes)
      .Add("Instructions", Unit::kCount)
      .Add("Achieved Occupancy", Unit::kPercent)
      .Add("Tensor Utilization", Unit::kPercent);
  ForEachCounterGroup(report, [&](const CounterGroup& group) {
    const CounterTotals& totals = group.totals;
    report.Row(
        {group.key,
         {VerdictCell(report, group), group.instances, CounterCell(totals.BusyNs()),
          RealCell(totals.SectorsPerRequest()), CounterCell(totals.BankConflicts())},
         {CounterCell(totals.Sum(counter::kDramRead)),
          CounterCell(totals.Sum(counter::kDramWritten)), RealCell(totals.DramUtilization(), 100),
          CounterCell(totals.LocalMemoryBytes()), CounterCell(totals.Sum(counter::kInstructions)),
          RealCell(totals.AchievedOccupancy(), 100), RealCell(totals.TensorUtilization(), 100)}});
  });
}

void Roofline(ReportBuilder& report) {
  report.AddProcess()
      .AddKey("Range")
      .Add("GPU Time", Unit::kNanoseconds)
      .Add("FLOPs", Unit::kCount)
      .Add("DRAM Bytes", Unit::kBytes)
      .Add("FLOPs/Byte", Unit::kCount)
      .Add("GFLOP/s", Unit::kCount)
      .Add("Roof", Unit::kText)
      .Add("Share of Roof", Unit::kPercent);
  ForEachCounterGroup(report, [&](const CounterGroup& group) {
    const std::optional<CounterTotals::FlopCount> flops = group.totals.Flops();
    const bool exact = flops && flops->maybe == 0;
    if (flops && !exact) report.Note(Quoted(group.name) + ": " + kHalfFlopsNote);
    report.Row({group.key,
                {CounterCell(group.totals.BusyNs())},
                exact ? RooflineCells(group.totals, flops->sure) : Cells(6)});
  });
  if (Claims(report.model, Source::kCounters) && !HasFlops(report.model)) report.Note(kNoFlopsNote);
}

void CounterSum(ReportBuilder& report) {
  report.AddProcess()
      .AddKey("Range")
      .AddKey("Metric")
      .Add("Instances", Unit::kCount)
      .Add("Total", Unit::kCount)
      .Add("Min", Unit::kCount)
      .Add("Max", Unit::kCount);
  ForEachCounterGroup(report, [&](const CounterGroup& group) {
    std::map<std::string_view, std::vector<double>> by_metric;
    for (const CountedRange* range : group.totals.ranges()) {
      for (const auto& [metric, value] : range->values) by_metric[metric].push_back(value);
    }
    for (const auto& [metric, values] : by_metric) {
      const auto [least, most] = std::minmax_element(values.begin(), values.end());
      const bool has_total = AddsUp(metric) || group.instances == 1;
      report.Row({group.key,
                  {std::string(metric), static_cast<std::int64_t>(values.size()),
                   has_total ? CounterCell(group.totals.Sum(metric)) : Cell(), CounterCell(*least),
                   CounterCell(*most)}});
    }
  });
}

}  // namespace gpuprof::impl
