#include "lib/report/catalog.h"
#include "lib/report/nsys_names.h"

namespace gpuprof::impl {

void CudaApiSum(ReportBuilder& report) {
  Groups& groups = Groups::KeptBy(report);
  report.selection.ForEach(Kind::kCall, [&](const Process&, const Event& call) {
    // Grouped by the whole name, though two may be shown alike.
    const auto key = [&] {
      return Cells{NsysCallName(report.model.NameOf(call)), report.model.NameOf(call)};
    };
    groups.Of(Kind::kCall, call, key).AddDuration(call);
  });
  groups.WriteTimes(report, "Num Calls", {"Name"});
  if (!MutedCalls(report.model).empty() && report.Known(Bit(Source::kApiCalls))) {
    report.Note(
        "Queries such as cudaGetDevice are muted for speed. The coverage report lists them.");
  }
}

}  // namespace gpuprof::impl
