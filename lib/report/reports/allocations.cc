// Peak memory, and the allocations that were never freed.

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "lib/analyze/peak.h"
#include "lib/analyze/shape_names.h"
#include "lib/report/catalog.h"

namespace gpuprof::impl {
namespace {

using Role = Lifetime::Role;

// Calls fn(event, region) for each selected allocation.
template <class F>
void ForEachAllocation(ReportBuilder& report, const Process& process, F fn) {
  report.selection.ForEach<MemoryEvent>(process, Kind::kAllocation, [&](const MemoryEvent& event) {
    if (report.model.ShapeOf(event).type != kAllocate) return;
    const std::uint32_t region = process.memory.RegionOf(process.allocations.IndexOf(event));
    if (process.memory.regions()[region].EndIsInDoubt()) report.Note(kMaybeFreedNote);
    fn(event, region);
  });
}

// The allocations of one kind of memory on one device.
struct Pool {
  PeakMemory peak;
  std::int64_t count = 0;
  std::int64_t unfreed = 0;

  void Add(std::int64_t time_ns, const Lifetime& allocation) {
    peak.Add(time_ns, allocation.bytes, allocation.freed_ns);
    if (allocation.role != Role::kLevel) ++count;
    if (IsUnfreed(allocation)) AddTo(unfreed, allocation.bytes);
  }
};

// A __managed__ variable's record may call it ordinary managed memory.
std::uint32_t MemoryOf(const Shape& shape, const Lifetime& allocation) {
  const bool managed_variable = allocation.role == Role::kVariable &&
                                MemoryKindOf(shape.target_memory) == MemoryKind::kManaged;
  return managed_variable ? static_cast<std::uint32_t>(MemoryKind::kManagedStatic)
                          : shape.target_memory;
}

struct Unfreed {
  const Process* process;
  const MemoryEvent* event;
  std::uint32_t region;
};

// The largest first, and ties by the other columns.
void SortUnfreed(const Model& model, std::vector<Unfreed>& all) {
  const auto place = [&](const MemoryEvent& event) {
    const Shape& shape = model.ShapeOf(event);
    return std::tuple(std::string_view(MemoryKindLabel(shape.target_memory)), shape.device,
                      event.address, event.start);
  };
  std::sort(all.begin(), all.end(), [&](const Unfreed& a, const Unfreed& b) {
    if (a.event->amount() != b.event->amount()) return a.event->amount() > b.event->amount();
    if (a.process != b.process && a.process->Label() != b.process->Label())
      return a.process->Label() < b.process->Label();
    return place(*a.event) < place(*b.event);
  });
}

Cells UnfreedRow(const ReportBuilder& report, const Unfreed& unfreed) {
  const MemoryEvent& event = *unfreed.event;
  const Shape& shape = report.model.ShapeOf(event);
  return Joined({{event.amount()},
                 report.ProcessCell(*unfreed.process),
                 {MemoryKindLabel(shape.target_memory), shape.device, Address(event.address),
                  If(event.start != 0, event.start - report.model.origin_ns),
                  RegionName(report.model, *unfreed.process, unfreed.region)}});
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
    std::map<std::pair<std::uint32_t, std::uint32_t>, Pool> pools;  // by kind and device
    ForEachAllocation(report, process, [&](const MemoryEvent& event, std::uint32_t region) {
      const Shape& shape = report.model.ShapeOf(event);
      const bool on_host = MemoryKindOf(shape.target_memory) == MemoryKind::kPinned;
      const Lifetime& allocation = process.memory.regions()[region];
      pools[{MemoryOf(shape, allocation), on_host ? kNone : shape.device}].Add(event.start,
                                                                               allocation);
    });
    for (const auto& [key, pool] : pools) {
      report.Row({{MemoryKindLabel(key.first)},
                  report.ProcessCell(process),
                  {If(key.second != kNone, key.second), pool.peak.peak(),
                   pool.peak.peak_ns() - report.model.origin_ns, pool.count, pool.unfreed}});
      report.Note(kAllocationsNote);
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
  std::vector<Unfreed> all;
  for (const Process& process : report.model.processes) {
    ForEachAllocation(report, process, [&](const MemoryEvent& event, std::uint32_t region) {
      if (IsUnfreed(process.memory.regions()[region])) all.push_back({&process, &event, region});
    });
  }
  SortUnfreed(report.model, all);
  report.Stream([&report, all = std::move(all)](RowVisitor visit) {
    for (const Unfreed& unfreed : all) {
      if (!visit(UnfreedRow(report, unfreed))) return;
    }
  });
}

}  // namespace gpuprof::impl
