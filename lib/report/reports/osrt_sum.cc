#include "lib/report/catalog.h"

namespace gpuprof::impl {

void OsrtSum(ReportBuilder& report) {
  Groups& groups = Groups::KeptBy(report);
  report.selection.ForEach(Kind::kOsCall, [&](const Process&, const Event& call) {
    groups.Of(Kind::kOsCall, call, [&] { return Cells{report.model.NameOf(call)}; })
        .AddDuration(call);
  });
  groups.WriteTimes(report, "Num Calls", {"Name"});
}

}  // namespace gpuprof::impl
