// The rates that follow from the bytes and FLOPs that ranges declared.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/analyze/declared_work.h"
#include "lib/analyze/range_work.h"
#include "lib/report/catalog.h"

namespace gpuprof::impl {
namespace {

// Of the instances that declared one type of work.
struct DeclaredTotal {
  bool any = false;
  double amount = 0;
  double busy_ns = 0;
  std::optional<double> seconds_at_peak = 0;

  void Add(double declared, const InstanceWork& work, std::optional<double> peak) {
    any = true;
    amount += declared;
    busy_ns += static_cast<double>(work.sure.time.busy());
    if (declared == 0) return;
    if (!peak) seconds_at_peak.reset();
    if (peak && seconds_at_peak) *seconds_at_peak += declared / *peak;
  }

  // The amount, its rate in billions a second, and that as a share of the peak.
  [[nodiscard]] Cells CellsOf(bool timed) const {
    if (!any) return Cells(3);
    const Cell total = amount < 0x1p63 ? Cell(static_cast<std::int64_t>(amount)) : Cell(amount);
    if (!timed || busy_ns == 0) return {total, Cell(), Cell()};
    return {total, amount / busy_ns,
            seconds_at_peak ? Percent(*seconds_at_peak * 1e9, busy_ns) : Cell()};
  }
  [[nodiscard]] bool LacksPeak() const { return busy_ns > 0 && !seconds_at_peak; }
};

struct DeclaringRanges {
  std::int64_t instances = 0;
  std::int64_t busy_ns = 0;
  bool in_doubt = false;
  DeclaredTotal bytes, flops;
};

void AddDeclaringRanges(ReportBuilder& report, const Selection& all_work, const Process& process,
                        std::map<std::string, DeclaringRanges>& by_name) {
  if (process.Of<MemoryEvent>(Kind::kDeclaredWork).empty()) return;
  const DeclaredWork declared(report.model, process);
  std::vector<const RangeEvent*> ranges;
  std::vector<bool> shapes(report.model.shapes.size());
  report.selection.ForEach<RangeEvent>(process, Kind::kRange, [&](const RangeEvent& range) {
    if (!declared.Of(range, kDeclaredBytes) && !declared.Of(range, kDeclaredFlops)) return;
    if (range.cut) return report.Note("Ranges that reach past the recording are left out.");
    ranges.push_back(&range);
    shapes[range.shape] = true;
  });
  const RangeWork launched(all_work, process, shapes);
  for (const RangeEvent* range : ranges) {
    const InstanceWork& work = launched.Of(*range);
    DeclaringRanges& totals = by_name[report.model.RangeName(*range)];
    ++totals.instances;
    AddTo(totals.busy_ns, work.sure.time.busy());
    totals.in_doubt |= work.in_doubt() || work.untimed;
    if (work.in_doubt()) report.Note(kWorkInDoubtNote);
    for (const DeclaredType type : {kDeclaredBytes, kDeclaredFlops}) {
      DeclaredTotal& total = type == kDeclaredBytes ? totals.bytes : totals.flops;
      if (const std::optional<double> amount = declared.Of(*range, type))
        total.Add(*amount, work, PeakRate(process, work.sure.devices, type));
    }
  }
}

}  // namespace

void RangeRates(ReportBuilder& report) {
  report.AddKey("Range").Add("Instances", Unit::kCount).Add("GPU Time", Unit::kNanoseconds);
  report.Add("Bytes", Unit::kBytes)
      .Add("GB/s", Unit::kCount)
      .Add("Of Peak Bandwidth", Unit::kPercent);
  report.Add("FLOPs", Unit::kCount)
      .Add("GFLOP/s", Unit::kCount)
      .Add("Of FP32 Peak", Unit::kPercent);

  // What a range declared is for all of its work, so a filter only chooses among the ranges.
  const std::shared_ptr<const Model> borrowed(std::shared_ptr<void>(), &report.model);
  const Selection all_work = *Selection::Make(borrowed, {});
  std::map<std::string, DeclaringRanges> by_name;
  for (const Process& process : report.model.processes)
    AddDeclaringRanges(report, all_work, process, by_name);

  // With work missing, a rate would be too high.
  const Assessment work = Assess(report.model, kGpuWork | Bit(Source::kAttribution));
  const bool whole = work.known() && !work.lower_bound && !work.unsure && !work.bad_times;
  for (const auto& [name, totals] : by_name) {
    const bool timed = whole && !totals.in_doubt;
    if (totals.bytes.LacksPeak() || totals.flops.LacksPeak()) report.Note(kNoPeakNote);
    report.Row({{name, totals.instances, If(timed, totals.busy_ns)},
                totals.bytes.CellsOf(timed),
                totals.flops.CellsOf(timed)});
  }
  report.Sort({{"GPU Time", true}});
}

}  // namespace gpuprof::impl
