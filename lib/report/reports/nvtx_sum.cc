#include "lib/report/catalog.h"
#include "lib/report/nsys_names.h"
#include "lib/report/reports/range_notes.h"

namespace gpuprof::impl {

void NvtxSum(ReportBuilder& report) {
  Groups& groups = Groups::KeptBy(report);
  report.selection.ForEach<RangeEvent>(Kind::kRange, [&](const Process&, const RangeEvent& range) {
    const Shape& shape = report.model.ShapeOf(range);
    const auto key = [&] { return Cells{NsysRangeStyle(shape), NsysRangeName(report, range)}; };
    if (shape.type != kMark) groups.Of(Kind::kRange, range, key).AddDuration(range);
  });
  groups.WriteTimes(report, "Instances", {"Style", "Range"});
  NoteRangeLimits(report);
}

}  // namespace gpuprof::impl
