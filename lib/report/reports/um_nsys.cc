// nsys's three Unified Memory reports.

#include "lib/report/catalog.h"

namespace gpuprof::impl {
namespace {

struct Traffic {
  std::int64_t to_device = 0, to_host = 0, cpu_faults = 0, gpu_faults = 0;
  std::int64_t timed_bytes = 0, ns = 0;

  static bool Counts(std::uint32_t type) { return type >= kUmToDevice && type <= kUmGpuFault; }
  void Add(std::uint32_t type, const MemoryEvent& event) {
    if (type == kUmCpuFault) return AddTo(cpu_faults, 1);
    if (type == kUmGpuFault) return AddTo(gpu_faults, event.amount());
    AddTo(type == kUmToDevice ? to_device : to_host, event.amount());
    AddTo(timed_bytes, event.timed() ? event.amount() : 0);
    AddTo(ns, event.duration());
  }
};

template <class F>
void ForEachTraffic(const ReportBuilder& report, F fn) {
  report.selection.ForEach<MemoryEvent>(Kind::kUm, [&](const Process&, const MemoryEvent& event) {
    const std::uint32_t type = report.model.ShapeOf(event).type;
    if (Traffic::Counts(type)) fn(type, event);
  });
}

}  // namespace

void UmSum(ReportBuilder& report) {
  report.AddKey("Virtual Address", Unit::kAddress)
      .AddMegabytes("HtoD Migration size")
      .AddMegabytes("DtoH Migration size");
  // The leading space is nsys's, and scripts depend on it.
  report.Add("CPU Page Faults", Unit::kCount)
      .Add(" GPU Page Faults", Unit::kCount)
      .Add("Migration Throughput", Unit::kBytesPerSecond);
  auto& by_address = report.Kept<std::map<std::uint64_t, Traffic>>();
  ForEachTraffic(report, [&](std::uint32_t type, const MemoryEvent& event) {
    by_address[event.address].Add(type, event);
  });
  if (report.in_slice()) return;
  const auto any = [](std::int64_t value) { return If(value != 0, value); };
  for (const auto& [address, t] : by_address) {
    report.Row({{Address(address), any(t.to_device), any(t.to_host), any(t.cpu_faults),
                 any(t.gpu_faults), Throughput(t.timed_bytes, t.ns)}});
  }
  report.Sort({{"Migration Throughput", true}});
}

void UmTotalSum(ReportBuilder& report) {
  report.AddMegabytes("Total HtoD Migration Size")
      .AddMegabytes("Total DtoH Migration Size")
      .Add("Total CPU Page Faults", Unit::kCount);
  report.Add("Total GPU PageFaults", Unit::kCount)
      .Add("Minimum Virtual Address", Unit::kAddress)
      .Add("Maximum Virtual Address", Unit::kAddress);
  if (!report.Known(kMigrations | kUmFaults)) return;
  struct Addresses {
    std::uint64_t lowest = UINT64_MAX;
    std::uint64_t highest = 0;
  };
  auto& total = report.Kept<Traffic>();
  std::uint64_t& lowest = report.Kept<Addresses>().lowest;
  std::uint64_t& highest = report.Kept<Addresses>().highest;
  ForEachTraffic(report, [&](std::uint32_t type, const MemoryEvent& event) {
    total.Add(type, event);
    lowest = std::min(lowest, event.address);
    highest = std::max(highest, event.address);
  });
  const auto counter = [&](UmType type, std::int64_t value) {
    return If(report.Known(Bit(UmSource(type))), value);
  };
  report.Row({{counter(kUmToDevice, total.to_device), counter(kUmToHost, total.to_host),
               counter(kUmCpuFault, total.cpu_faults), counter(kUmGpuFault, total.gpu_faults),
               If(lowest <= highest, Address(lowest)), If(lowest <= highest, Address(highest))}});
}

void UmCpuPageFaultsSum(ReportBuilder& report) {
  report.Add("CPU Page Faults", Unit::kCount)
      .AddKey("CPU Instruction Address")
      .Add("Source File", Unit::kText)
      .Add("Source Line", Unit::kId);
  // By the process's stream and the instruction.
  auto& counts = report.Kept<std::map<std::uint64_t, std::map<std::uint64_t, std::int64_t>>>();
  report.selection.ForEach<MemoryEvent>(Kind::kUm,
                                        [&](const Process& process, const MemoryEvent& event) {
                                          if (report.model.ShapeOf(event).type == kUmCpuFault)
                                            ++counts[process.stream_id][event.value];
                                        });
  if (report.in_slice()) return;
  std::map<Cells, std::int64_t> by_line;
  for (const Process& process : report.model.processes) {
    for (const auto& [instruction, faults] : counts[process.stream_id]) {
      const CodeLocation location = report.model.Locate(process, instruction);
      by_line[{location.function, location.file, location.line}] += faults;
      report.Note(location.problem);
    }
  }
  for (const auto& [key, faults] : by_line) report.Row({{faults}, key});
  report.Sort({{"CPU Page Faults", true}});
}

}  // namespace gpuprof::impl
