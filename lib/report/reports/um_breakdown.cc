// Unified Memory by allocation, by kernel and by range. The three share their columns.

#include "lib/analyze/intervals.h"
#include "lib/base/text.h"
#include "lib/report/catalog.h"
#include "lib/report/reports/first_touch.h"

namespace gpuprof::impl {
namespace {

struct UmTotals {
  std::array<std::int64_t, kUmBetweenDevices + 1> by_type{};  // bytes for migrations, else counts
  std::array<std::int64_t, kByAccessCounter + 1> by_cause{};  // bytes
  std::int64_t migrations = 0;
  std::map<std::uint64_t, BusyTime> stalled;  // by the process's stream

  void Add(const Process& process, const Shape& shape, const MemoryEvent& event,
           std::int64_t bytes) {
    if (shape.type >= by_type.size()) return;
    const std::int64_t count = shape.type == kUmGpuFault ? event.amount() : 1;
    AddTo(by_type[shape.type], IsMigration(shape.type) ? bytes : count);
    if (IsMigration(shape.type)) {
      ++migrations;
      AddTo(by_cause[shape.flags < by_cause.size() ? shape.flags : 0], bytes);
    }
    // Someone waits while a GPU fault is served, a page comes home for the CPU, or it is throttled.
    const bool waited =
        shape.type == kUmGpuFault || shape.type == kUmThrottling ||
        (shape.type == kUmToHost && (shape.flags == kByFault || shape.flags == kByDriver));
    if (waited && event.timed()) stalled[process.stream_id].Add(event.start, event.end);
  }
};

struct UmTotalsByName {
  std::map<std::string, UmTotals> totals;
  std::uint64_t ambiguous = 0;
};

// One process's events by region. Each slice with such events has all the regions, in one order.
class UmTotalsByRegion {
 public:
  struct Entry {
    std::string name;
    MemoryMap::Region region;
    UmTotals totals;
  };

  void Add(const Selection& selection, const Process& process) {
    const Model& model = selection.model();
    Selection::Tester tester(selection, process);
    for (const MemoryEvent& event : process.um) {
      if (!model.part.Owns(event)) continue;
      const std::size_t index = process.um.IndexOf(event);
      const Shape& shape = model.ShapeOf(event);
      const bool older =
          process.memory.IsStray(index) && older_blocks_.Follow(shape, event.address);
      if (!tester.Keeps(Kind::kUm, event)) continue;
      const auto shares = process.memory.SharesOf(index);
      const bool divisible = IsMigration(shape.type);
      if (!divisible && shares.size() > 1) ++ambiguous;
      undivided |= process.memory.HasMoreShares(index);
      for (const MemoryMap::Share& share : divisible ? shares : shares.first(1))
        TotalsOf(model, process, older ? 0 : share.region).Add(process, shape, event, share.bytes);
    }
  }

  std::map<std::uint32_t, Entry> entries;
  std::uint64_t ambiguous = 0;
  bool undivided = false;

 private:
  UmTotals& TotalsOf(const Model& model, const Process& process, std::uint32_t region) {
    const auto [entry, added] = entries.try_emplace(region);
    if (added)
      entry->second = {RegionName(model, process, region), process.memory.regions()[region], {}};
    return entry->second.totals;
  }

  OlderBlocks older_blocks_;
};

struct UmTotalsByProcess {
  std::map<std::uint64_t, UmTotalsByRegion> by_stream;
};

void AddColumns(ReportBuilder& report) {
  for (const char* name : {"HtoD", "DtoH", "DtoD"}) report.Add(name, Unit::kBytes);
  for (const char* name : {"Migrations", "CPU Faults", "GPU Faults"})
    report.Add(name, Unit::kCount);
  report.Add("Stalled", Unit::kNanoseconds);
  for (const char* name :
       {"By Fault", "By Driver Prefetch", "By User Prefetch", "By Eviction", "By Access Counter"})
    report.Add(name, Unit::kBytes);
  for (const char* name : {"Thrashing", "Throttling", "Remote Maps"})
    report.Add(name, Unit::kCount);
}

Cells CellsOf(const ReportBuilder& report, const UmTotals& totals) {
  const auto counter = [&](UmType type) {
    return If(report.Known(Bit(UmSource(type))), totals.by_type[type]);
  };
  const auto cause = [&](MigrationCause why) {
    return If(report.Known(kMigrations), totals.by_cause[why]);
  };
  std::int64_t stalled = 0;
  for (const auto& [process, time] : totals.stalled) AddTo(stalled, time.busy());
  return {counter(kUmToDevice),
          counter(kUmToHost),
          counter(kUmBetweenDevices),
          If(report.Known(kMigrations), totals.migrations),
          counter(kUmCpuFault),
          counter(kUmGpuFault),
          If(report.Known(Bit(Source::kUmGpuFaults)), stalled),
          cause(kByFault),
          cause(kByDriver),
          cause(kByUser),
          cause(kByEviction),
          cause(kByAccessCounter),
          counter(kUmThrashing),
          counter(kUmThrottling),
          counter(kUmRemoteMap)};
}

void Finish(ReportBuilder& report, std::uint64_t ambiguous, const char* why) {
  report.Sort({{"Stalled", true}, {"HtoD", true}, {"DtoH", true}});
  if (ambiguous > 0) report.Note("Ambiguous: " + Counted(ambiguous, "event") + why);
}

}  // namespace

void UmAllocSum(ReportBuilder& report) {
  report.AddKey("Allocation").AddProcess().Add("Address", Unit::kAddress).Add("Size", Unit::kBytes);
  AddColumns(report);
  auto& by_stream = report.Kept<UmTotalsByProcess>().by_stream;
  for (const Process& process : report.model.processes)
    by_stream[process.stream_id].Add(report.selection, process);
  if (report.in_slice()) return;
  std::uint64_t ambiguous = 0;
  std::int64_t explanations =
      report.selection.filtered() || Assess(report.model, kMigrations).lower_bound ? 0 : 3;
  for (const Process& process : report.model.processes) {
    const UmTotalsByRegion& by_region = by_stream[process.stream_id];
    ambiguous += by_region.ambiguous;
    if (by_region.undivided) {
      report.Note(
          "Some events cross too many allocations and labels to divide. The rest of their bytes "
          "is listed as memory from before Start.");
    }
    for (const auto& [index, entry] : by_region.entries) {
      const MemoryMap::Region& region = entry.region;
      const UmTotals& totals = entry.totals;
      const bool unseen = index == 0 && !report.Known(Bit(Source::kAllocations));
      const std::string name = unseen ? "(allocations were not traced)" : entry.name;
      const bool stayed = totals.migrations == 0 && totals.by_type[kUmRemoteMap] == 0;
      if (stayed && region.event != kNone && explanations > 0) {
        --explanations;
        report.Note(
            "Nothing migrated in " + Quoted(name) +
            BecauseOfFirstTouch(totals.by_type[kUmCpuFault] > 0, totals.by_type[kUmGpuFault] > 0));
      }
      report.Row({{name},
                  report.ProcessCell(process),
                  {If(index != 0, Address(region.address)), If(index != 0, region.bytes)},
                  CellsOf(report, totals)});
    }
  }
  Finish(report, ambiguous, " on pages that several allocations share went to the first of them.");
}

void UmKernSum(ReportBuilder& report) {
  report.AddKey("Kernel");
  AddColumns(report);
  std::uint64_t& ambiguous = report.Kept<UmTotalsByName>().ambiguous;
  std::map<std::string, UmTotals>& by_kernel = report.Kept<UmTotalsByName>().totals;
  report.selection.ForEach<MemoryEvent>(
      Kind::kUm, [&](const Process& process, const MemoryEvent& event) {
        const auto kernels = process.memory.KernelsOf(process.um.IndexOf(event));
        const auto label = [&](std::uint32_t kernel) -> const std::string& {
          return report.KernelLabel(process.kernels[kernel]);
        };
        const bool several = process.memory.HasMoreKernels(process.um.IndexOf(event)) ||
                             std::any_of(kernels.begin(), kernels.end(), [&](std::uint32_t k) {
                               return label(k) != label(kernels[0]);
                             });
        if (several) ++ambiguous;
        by_kernel[kernels.empty() ? "(host code and prefetches)"
                  : several       ? "(several kernels)"
                                  : label(kernels[0])]
            .Add(process, report.model.ShapeOf(event), event, event.amount());
      });
  if (report.in_slice()) return;
  for (const auto& [name, totals] : by_kernel) report.Row({{name}, CellsOf(report, totals)});
  Finish(report, ambiguous,
         " fell in kernels that ran at the same time, and cannot be told apart.");
}

void UmRangeSum(ReportBuilder& report) {
  report.AddKey("Range");
  AddColumns(report);
  std::uint64_t& ambiguous = report.Kept<UmTotalsByName>().ambiguous;
  std::map<std::string, UmTotals>& by_range = report.Kept<UmTotalsByName>().totals;
  for (const Process& process : report.model.processes) {
    Attributor attributor(report.model, process);
    report.selection.ForEach<MemoryEvent>(process, Kind::kUm, [&](const MemoryEvent& event) {
      Attributor::Innermost in = attributor.InnermostOf(Kind::kUm, event);
      in.ambiguous |= process.memory.HasMoreKernels(process.um.IndexOf(event));
      if (in.ambiguous) ++ambiguous;
      const std::string name =
          in.ambiguous       ? "(range unknown)"
          : in.node == kNone ? "(no range)"
                             : report.QualifiedRangeLabel(
                                   process.ranges[process.range_index.nodes()[in.node].range]);
      by_range[name].Add(process, report.model.ShapeOf(event), event, event.amount());
    });
  }
  if (report.in_slice()) return;
  for (const auto& [name, totals] : by_range) report.Row({{name}, CellsOf(report, totals)});
  Finish(report, ambiguous,
         " could belong to more than one range, or fell in a kernel whose call is missing.");
}

}  // namespace gpuprof::impl
