#include <algorithm>

#include "lib/report/catalog.h"
#include "lib/report/range_totals.h"
#include "lib/report/reports/range_notes.h"

namespace gpuprof::impl {
namespace {

constexpr std::int64_t kMaxIndent = 16;

Cells WorkCells(const WorkTotals& work) {
  return {work.kernels, work.memory_ops, work.bytes, work.ns};
}

void AddBranch(ReportBuilder& report, const RangeBranch& branch) {
  const std::string indent(2 * static_cast<std::size_t>(std::min(branch.level, kMaxIndent)), ' ');
  const bool began_here = branch.instances > 0;
  report.Row({{indent + branch.name, branch.level},
              began_here ? Cells{branch.instances, branch.total_ns, branch.self_ns} : Cells(3),
              report.Known(Bit(Source::kAttribution)) ? WorkCells(branch.work) : Cells(4)});
  if (began_here) return;
  report.Note(
      "A row without instances holds the work of ranges that began under another parent, or "
      "outside the filter.");
}

}  // namespace

void RangeTree(ReportBuilder& report) {
  report.AddKey("Range")
      .Add("Level", Unit::kId)
      .Add("Instances", Unit::kCount)
      .Add("Total Time", Unit::kNanoseconds)
      .Add("Self Time", Unit::kNanoseconds);
  report.Add("Kernels", Unit::kCount)
      .Add("Memory Ops", Unit::kCount)
      .Add("Bytes", Unit::kBytes)
      .Add("Summed GPU Time", Unit::kNanoseconds);
  const RangeTotals totals = RangeTotalsOf(report.selection);
  for (const RangeBranch& branch : totals.branches) AddBranch(report, branch);
  const auto add_rest = [&](const char* name, const WorkTotals& work) {
    if (work.operations() > 0) report.Row({{name}, Cells(4), WorkCells(work)});
  };
  add_rest(report.Known(kRangeSources) ? "(no range)" : "(ranges were not traced)", totals.outside);
  add_rest("(launch unknown)", totals.launch_unknown);
  NoteWorkInNoRange(report, totals);
  NoteRangeLimits(report);
}

}  // namespace gpuprof::impl
