#include "lib/analyze/demand.h"
#include "lib/report/catalog.h"

namespace gpuprof::impl {

void UmPingPong(ReportBuilder& report) {
  report.AddKey("Allocation")
      .AddProcess()
      .Add("Round Trips", Unit::kCount)
      .Add("HtoD", Unit::kBytes)
      .Add("DtoH", Unit::kBytes);
  report.Add("Stalled", Unit::kNanoseconds)
      .Add("Kernel", Unit::kText)
      .Add("Host Function", Unit::kText);
  for (const Process& process : report.model.processes) {
    for (const Demand& demand : DemandOf(report.selection, process)) {
      if (demand.round_trips < 2) continue;
      Cell host;
      if (demand.instruction) {
        const CodeLocation location = report.model.Locate(process, *demand.instruction);
        host = location.ToString();
        report.Note(location.problem);
      }
      report.Row(
          {{RegionName(report.model, process, demand.region)},
           report.ProcessCell(process),
           {demand.round_trips, demand.to_device_bytes, demand.to_host_bytes, demand.stalled_ns,
            demand.kernel != nullptr ? Cell(report.KernelLabel(*demand.kernel)) : Cell(), host}});
    }
  }
  report.Sort({{"Stalled", true}});
}

}  // namespace gpuprof::impl
