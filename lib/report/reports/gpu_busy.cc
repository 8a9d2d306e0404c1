// How busy each device was.

#include <map>

#include "absl/strings/str_cat.h"
#include "lib/analyze/unseen_time.h"
#include "lib/report/catalog.h"
#include "lib/report/reports/gpu_load.h"

namespace gpuprof::impl {
namespace {

struct DeviceLoads {
  DeviceLoads(const Process& process, const Part& part) : unseen(process, part) {}

  UnseenTime unseen;
  std::map<std::uint32_t, GpuLoad> by_device;
};

}  // namespace

void GpuBusy(ReportBuilder& report) {
  report.AddKey("Device").AddProcess().Add("Operations", Unit::kCount);
  for (const char* name : {"Summed Time", "Busy Time", "Idle Time", "First to Last"})
    report.Add(name, Unit::kNanoseconds);
  report.Add("Busy", Unit::kPercent);
  const internal::Criteria& filter = report.selection.criteria();
  if (filter.kernel || filter.stream || !filter.in.empty() || !filter.during.empty())
    report.Note("Work that the filter left out counts as idle time here.");
  auto& by_stream = report.Kept<std::map<std::uint64_t, DeviceLoads>>();
  for (const Process& process : report.model.processes) {
    const auto [entry, added] =
        by_stream.try_emplace(process.stream_id, process, report.model.part);
    DeviceLoads& loads = entry->second;
    if (!added) loads.unseen.AddSlice(process, report.model.part);
    report.selection.ForEachWork(process, [&](Kind kind, const Event& work) {
      loads.by_device.try_emplace(report.model.ShapeOf(work).device, loads.unseen)
          .first->second.Add(kind, work);
    });
    if (report.in_slice()) return;
    for (const auto& [id, load] : loads.by_device) {
      if (load.time.skipped() > 0)
        report.Note("The time from one window's last work to the next one's first is left out.");
      const DeviceInfo* device = process.Device(id);
      report.Row(
          {{absl::StrCat(device != nullptr ? device->name : "GPU", " (", id, ")")},
           report.ProcessCell(process),
           {load.operations, load.summed_ns, load.time.busy(), load.time.span() - load.time.busy(),
            load.time.span(), Percent(load.time.busy(), load.time.span())}});
    }
  }
}

}  // namespace gpuprof::impl
