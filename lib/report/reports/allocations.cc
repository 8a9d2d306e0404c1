// Peak memory, and the allocations that were never freed.

#include "lib/analyze/peak.h"
#include "lib/analyze/shape_names.h"
#include "lib/report/catalog.h"

namespace gpuprof::impl {
namespace {

// Calls fn(event, region) for each selected allocation.
template <class F>
void ForEachAllocation(const ReportBuilder& report, const Process& process, F fn) {
  report.selection.ForEach<MemoryEvent>(process, Kind::kAllocation, [&](const MemoryEvent& event) {
    if (report.model.ShapeOf(event).type == kAllocate)
      fn(event, process.memory.RegionOf(process.allocations.IndexOf(event)));
  });
}

}  // namespace

void MemPeak(ReportBuilder& report) {
  report.AddKey("Memory")
      .AddProcess()
      .Add("Device", Unit::kId)
      .Add("Peak", Unit::kBytes)
      .Add("Peak At", Unit::kNanoseconds)
      .Add("Allocations", Unit::kCount)
      .Add("Unfreed", Unit::kBytes);
  for (const Process& process : report.model.processes) {
    std::map<std::pair<std::uint32_t, std::uint32_t>, PeakMemory> pools;  // by kind and device
    ForEachAllocation(report, process, [&](const MemoryEvent& event, std::uint32_t region) {
      const Shape& shape = report.model.ShapeOf(event);
      const bool on_host = MemoryKindOf(shape.target_memory) == MemoryKind::kPinned;
      pools[{shape.target_memory, on_host ? kNone : shape.device}].Add(
          event.start, process.memory.regions()[region]);
    });
    for (const auto& [key, pool] : pools) {
      report.Row({{MemoryKindLabel(key.first)},
                  report.ProcessCell(process),
                  {If(key.second != kNone, key.second), pool.peak(),
                   pool.peak_ns() - report.model.origin_ns, pool.count(), pool.unfreed()}});
      report.Note(
          "Memory from before Start is not counted, and a framework's pool counts as allocated "
          "while the framework holds it.");
    }
  }
  report.Sort({{"Peak", true}});
}

void MemUnfreed(ReportBuilder& report) {
  report.Add("Size", Unit::kBytes)
      .AddProcess()
      .Add("Memory", Unit::kText)
      .Add("Device", Unit::kId)
      .Add("Address", Unit::kAddress)
      .Add("Allocated At", Unit::kNanoseconds)
      .AddKey("Allocation");
  for (const Process& process : report.model.processes) {
    ForEachAllocation(report, process, [&](const MemoryEvent& event, std::uint32_t region) {
      if (process.memory.regions()[region].freed_ns != 0) return;
      const Shape& shape = report.model.ShapeOf(event);
      report.Row({{event.amount()},
                  report.ProcessCell(process),
                  {MemoryKindLabel(shape.target_memory), shape.device, Address(event.address),
                   If(event.start != 0, event.start - report.model.origin_ns),
                   RegionName(report.model, process, region)}});
    });
  }
  report.Sort({{"Size", true}});
}

}  // namespace gpuprof::impl
