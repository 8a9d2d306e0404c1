#include "lib/report/reports/range_notes.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lib/base/text.h"

namespace gpuprof::impl {

void NoteRangeLimits(ReportBuilder& report) {
  struct CutRanges {
    std::uint64_t count = 0;
  };
  std::uint64_t& cut = report.Kept<CutRanges>().count;
  report.selection.ForEach<RangeEvent>(
      Kind::kRange, [&](const Process&, const RangeEvent& range) { cut += range.cut ? 1 : 0; });
  if (report.in_slice()) return;
  if (cut > 0) {
    report.Note("The time of " + Counted(cut, "range") +
                " stops at an edge of the recording, past which it was open.");
  }
  if (RangeSourcesOf(report.model) == Bit(Source::kRanges))
    report.Note(Assess(report.model, Bit(Source::kNvtx)).notes.front());
}

void NoteWorkInNoRange(ReportBuilder& report, const RangeTotals& totals) {
  const WorkTotals& outside = totals.outside;
  if (totals.branches.empty() || outside.operations() == 0) return;
  WorkTotals all = outside;
  all.Add(totals.inside);
  all.Add(totals.launch_unknown);
  std::string note = absl::StrCat(
      "In no range: ", Counted(static_cast<std::uint64_t>(outside.kernels), "kernel"), " and ",
      Counted(static_cast<std::uint64_t>(outside.memory_ops), "memory operation"));
  if (all.ns > 0) {
    const auto ns = static_cast<double>(outside.ns);
    absl::StrAppendFormat(&note, ", with %s or %.1f%% of the summed GPU time", HumanTime(ns),
                          100 * ns / static_cast<double>(all.ns));
  }
  report.Note(note + ".");
}

}  // namespace gpuprof::impl
