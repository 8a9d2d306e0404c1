#include "lib/analyze/fault_traffic.h"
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
    for (const FaultTraffic& traffic : FaultTrafficOf(report.selection, process)) {
      if (traffic.round_trips < 2) continue;
      Cell host;
      if (traffic.instruction) {
        const CodeLocation location = report.model.Locate(process, *traffic.instruction);
        host = location.ToString();
        report.Note(location.problem);
      }
      report.Row(
          {{RegionName(report.model, process, traffic.region)},
           report.ProcessCell(process),
           {traffic.round_trips, traffic.to_device_bytes, traffic.to_host_bytes, traffic.stalled_ns,
            traffic.kernel != nullptr ? Cell(report.KernelLabel(*traffic.kernel)) : Cell(), host}});
    }
  }
  report.Sort({{"Stalled", true}});
}

}  // namespace gpuprof::impl
