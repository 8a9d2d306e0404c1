// nsys's summaries of kernels and memory operations.

#include "absl/strings/str_format.h"
#include "lib/analyze/shape_names.h"
#include "lib/report/catalog.h"
#include "lib/report/kernel_labels.h"

namespace gpuprof::impl {
namespace {

// `before` gives the cells that come before the kernel's name.
template <class F>
void GroupKernels(const ReportBuilder& report, Groups& groups, F before) {
  for (const Process& process : report.model.processes) {
    KernelLabels label(report, process);
    report.selection.ForEach(process, Kind::kKernel, [&](const Event& kernel) {
      const auto key = [&] {
        Cells cells = before(report.model.ShapeOf(kernel));
        cells.emplace_back(label(kernel));
        return cells;
      };
      (report.args.range_prefix ? groups.Of(key()) : groups.Of(Kind::kKernel, kernel, key))
          .AddDuration(kernel);
    });
  }
}

// Calls fn(samples, event, bytes) for each copy, memset and migration. An unknown size is -1.
template <class F>
void GroupMemoryOps(const ReportBuilder& report, Groups& groups, const Cells& before, F fn) {
  const Model& model = report.model;
  const auto add = [&](Kind kind, const Event& event, std::int64_t bytes) {
    const auto key = [&] {
      Cells cells = before;
      cells.emplace_back(OperationName(kind, model.ShapeOf(event)));
      return cells;
    };
    fn(groups.Of(kind, event, key), event, bytes);
  };
  for (const Kind kind : {Kind::kCopy, Kind::kMemset}) {
    report.selection.ForEach(kind, [&](const Process&, const Event& event) {
      add(kind, event, model.ShapeOf(event).size() ? model.BytesOf(event) : -1);
    });
  }
  report.selection.ForEach<MemoryEvent>(Kind::kUm, [&](const Process&, const MemoryEvent& event) {
    if (IsMigration(model.ShapeOf(event).type)) add(Kind::kUm, event, event.amount());
  });
}

void AddDuration(Samples& samples, const Event& event, std::int64_t) { samples.AddDuration(event); }

}  // namespace

void CudaGpuKernSum(ReportBuilder& report) {
  Groups groups(report.model);
  GroupKernels(report, groups, [](const Shape&) { return Cells{}; });
  groups.WriteTimes(report, "Instances", {"Name"});
}

void CudaGpuKernGbSum(ReportBuilder& report) {
  Groups groups(report.model);
  GroupKernels(report, groups, [](const Shape& s) {
    return Cells{absl::StrFormat("%4d %4d %4d", s.grid_x, s.grid_y, s.grid_z),
                 absl::StrFormat("%4d %4d %4d", s.block_x, s.block_y, s.block_z)};
  });
  groups.WriteTimes(report, "Instances", {"GridXYZ", "BlockXYZ", "Name"});
}

void CudaGpuMemTimeSum(ReportBuilder& report) {
  Groups groups(report.model);
  GroupMemoryOps(report, groups, {}, AddDuration);
  groups.WriteTimes(report, "Count", {"Operation"});
}

void CudaGpuMemSizeSum(ReportBuilder& report) {
  Groups groups(report.model);
  GroupMemoryOps(report, groups, {}, [](Samples& samples, const Event&, std::int64_t bytes) {
    bytes < 0 ? samples.AddUnknown() : samples.Add(bytes);
  });
  report.AddMegabytes("Total")
      .Add("Count", Unit::kCount)
      .AddStatistics("", Unit::kBytes)
      .AddKey("Operation");
  for (auto& [key, samples] : groups.all()) {
    const std::optional<Statistics> stats = samples.Summarize();
    report.Row(
        {{stats ? Cell(stats->total) : Cell(), samples.count()}, StatisticsCells(stats), key});
  }
  report.Sort({{"Total", true}});
}

void CudaGpuSum(ReportBuilder& report) {
  Groups groups(report.model);
  GroupKernels(report, groups, [](const Shape&) { return Cells{"CUDA_KERNEL"}; });
  GroupMemoryOps(report, groups, {"MEMORY_OPER"}, AddDuration);
  groups.WriteTimes(report, "Instances", {"Category", "Operation"});
}

}  // namespace gpuprof::impl
