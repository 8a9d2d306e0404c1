// The reports on the GPU metrics: by device, by kernel and by range.

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/attribution.h"
#include "lib/analyze/distinct_ranges.h"
#include "lib/analyze/sampled_verdict.h"
#include "lib/report/catalog.h"

namespace gpuprof::impl {
namespace {

// Shorter intervals than this may not be decoded as fast as they come.
constexpr std::int64_t kShortestSustainedNs = 500'000;

Cell PercentIfKnown(const std::optional<double>& share) {
  return share ? Cell(100 * *share) : Cell();
}

Cell FiniteCell(double number) { return std::isfinite(number) ? Cell(number) : Cell(); }

// Tallies by the name of their row.
class VerdictTable {
 public:
  explicit VerdictTable(ReportBuilder& report) : report_(report) {}

  // For the present process.
  SampleTally* Of(const std::string& name) { return in_use_.emplace_back(&tallies_[name]); }
  // Before its samples go.
  void EndProcess() {
    for (SampleTally* tally : in_use_) tally->Finish();
    in_use_.clear();
  }

  void Write(const char* time_name, const char* count_name, const char* key_name) {
    report_.Add(time_name, Unit::kNanoseconds)
        .Add(count_name, Unit::kCount)
        .Add("Own Samples", Unit::kPercent)
        .Add("DRAM GB/s", Unit::kCount)
        .Add("Of Peak", Unit::kPercent)
        .Add("Achieved Occupancy", Unit::kPercent)
        .Add("Tensor", Unit::kPercent)
        .Add("Verdict", Unit::kText)
        .Add("Reason", Unit::kText)
        .Add("Resolved At", Unit::kNanoseconds)
        .AddKey(key_name);
    for (auto& [name, tally] : tallies_) WriteRow(name, tally.Finish());
    report_.Sort({{time_name, true}});
    NoteInterval();
  }

 private:
  void WriteRow(const std::string& name, const SampledTotals& totals) {
    const SampledVerdict verdict = JudgeSamples(totals);
    const SampledRates& rates = verdict.rates;
    report_.Row(
        {{If(totals.untimed < totals.count, totals.busy_ns), totals.count,
          Percent(totals.own_ns, totals.busy_ns),
          FiniteCell(rates.dram_bytes_per_second.value_or(NAN) / 1e9),
          PercentIfKnown(rates.dram_share), PercentIfKnown(rates.occupancy),
          PercentIfKnown(rates.tensor_share), std::string(verdict.words()), verdict.reason,
          If(verdict.resolving_interval_ns.has_value(), verdict.resolving_interval_ns.value_or(0)),
          name}});
    if (totals.foreign_ns > 0) {
      report_.Note(
          "The GPU also ran work that this trace lacks, such as another process's. The samples "
          "that count it are left out; gpu_metrics says how many.");
    }
    if (verdict.resolving_interval_ns) {
      unresolved_ns_[*verdict.resolving_interval_ns] += totals.busy_ns;
    } else if (verdict.limit == SampledVerdict::Limit::kUnknown && !rates.dram_share &&
               IntervalMayResolve(totals)) {
      report_.Note(
          "Where Resolved At is blank, the work overlaps other work, or is too brief for any "
          "interval. Run it alone, or in a loop.");
    }
  }

  // Suggests the longest interval that resolves most of the time that one can.
  void NoteInterval() {
    std::int64_t left_ns = 0;
    for (const auto& [interval_ns, time_ns] : unresolved_ns_) left_ns += time_ns;
    const std::int64_t negligible_ns = left_ns / 10;
    for (const auto& [interval_ns, time_ns] : unresolved_ns_) {
      left_ns -= time_ns;
      if (left_ns > negligible_ns) continue;
      const char* bursts =
          interval_ns >= kShortestSustainedNs
              ? ""
              : " That samples in bursts, so record only the work of interest, as with --capture.";
      return report_.Note(absl::StrCat("To resolve most of what is unknown, record with ",
                                       GpuMetricsFlag(interval_ns), ".", bursts));
    }
  }

  ReportBuilder& report_;
  std::map<std::string, SampleTally> tallies_;
  std::vector<SampleTally*> in_use_;
  std::map<std::int64_t, std::int64_t, std::greater<>> unresolved_ns_;  // by resolving interval
};

// A range's work includes that of the ranges inside it, but counts once where one name is nested.
class RangeTallies {
 public:
  RangeTallies(const ReportBuilder& report, const Process& process, VerdictTable& table)
      : report_(report), ranges_(process), table_(table) {}

  const std::vector<SampleTally*>& Around(std::uint32_t innermost) {
    if (innermost == last_node_) return tallies_;
    last_node_ = innermost;
    tallies_.clear();
    ranges_.ForEach(innermost, [&](const RangeEvent& range) {
      SampleTally*& tally = by_shape_[range.shape];
      if (tally == nullptr) tally = table_.Of(report_.QualifiedRangeLabel(range));
      tallies_.push_back(tally);
    });
    std::sort(tallies_.begin(), tallies_.end(), std::less<>());
    tallies_.erase(std::unique(tallies_.begin(), tallies_.end()), tallies_.end());
    return tallies_;
  }

 private:
  const ReportBuilder& report_;
  DistinctRanges ranges_;
  VerdictTable& table_;
  std::unordered_map<std::uint32_t, SampleTally*> by_shape_;
  std::uint32_t last_node_ = kNone;
  std::vector<SampleTally*> tallies_;
};

void WriteDeviceRow(ReportBuilder& report, const Process& process, std::uint32_t id,
                    const DeviceSamples& device) {
  SampledAmounts total;
  std::int64_t count = 0;
  std::int64_t time_ns = 0;
  std::int64_t foreign_ns = 0;
  Selection::Tester tester(report.selection, process);
  for (const MetricSample& sample : device.samples) {
    if (!tester.Keeps(Kind::kMetricSample, *sample.row)) continue;
    ++count;
    if (sample.incomplete) continue;
    total += sample.amounts;
    time_ns += sample.duration();
    if (sample.foreign) foreign_ns += sample.duration();
  }
  if (device.samples.empty())
    report.Note(absl::StrCat("Device ", id, " did GPU work, and has no samples."));
  if (count == 0) return;
  const auto time = static_cast<double>(time_ns);
  const auto rate = [&](Sampled metric) { return FiniteCell(total[metric] / time); };
  const auto share = [&](Sampled metric) { return FiniteCell(100 * total[metric] / time); };
  report.Row({report.ProcessCell(process),
              {std::int64_t{id}, count, device.interval_ns, rate(Sampled::kDramRead),
               rate(Sampled::kDramWrite), rate(Sampled::kPcieRead), rate(Sampled::kPcieWrite),
               share(Sampled::kSmActive), share(Sampled::kWarpsActive),
               share(Sampled::kTensorActive), Percent(foreign_ns, time_ns)}});
}

}  // namespace

void GpuMetrics(ReportBuilder& report) {
  report.AddProcess()
      .AddKey("Device", Unit::kId)
      .Add("Samples", Unit::kCount)
      .Add("Interval", Unit::kNanoseconds);
  for (const char* name :
       {"DRAM Read GB/s", "DRAM Write GB/s", "PCIe Read GB/s", "PCIe Write GB/s"})
    report.Add(name, Unit::kCount);
  for (const char* name : {"SMs Active", "Warps Active", "Tensor", "Untraced Work"})
    report.Add(name, Unit::kPercent);
  for (const Process& process : report.model.processes) {
    for (const auto& [id, device] : SamplesByDevice(report.model, process))
      WriteDeviceRow(report, process, id, device);
  }
}

void KernMetrics(ReportBuilder& report) {
  VerdictTable table(report);
  for (const Process& process : report.model.processes) {
    if (!report.Known(Bit(Source::kGpuMetrics))) break;
    const auto devices = SamplesByDevice(report.model, process);
    std::unordered_map<std::uint32_t, SampleTally*> by_shape;
    report.selection.ForEach(process, Kind::kKernel, [&](const Event& kernel) {
      SampleTally*& tally = by_shape[kernel.shape];
      if (tally == nullptr) tally = table.Of(report.KernelLabel(kernel));
      tally->Add(report.model, process, devices, Kind::kKernel, kernel);
    });
    table.EndProcess();
  }
  table.Write("GPU Time", "Instances", "Name");
}

void RangeMetrics(ReportBuilder& report) {
  VerdictTable table(report);
  for (const Process& process : report.model.processes) {
    if (!report.Known(Bit(Source::kGpuMetrics))) break;
    const auto devices = SamplesByDevice(report.model, process);
    Attributor attributor(report.model, process);
    RangeTallies ranges(report, process, table);
    report.selection.ForEachWork(process, [&](Kind kind, const Event& work) {
      for (SampleTally* tally : ranges.Around(attributor.Of(kind, work).node))
        tally->Add(report.model, process, devices, kind, work);
    });
    table.EndProcess();
  }
  table.Write("GPU Time", "GPU Ops", "Range");
}

}  // namespace gpuprof::impl
