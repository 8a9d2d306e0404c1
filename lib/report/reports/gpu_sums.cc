// nsys's summaries of kernels and memory operations.

#include <map>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"
#include "lib/analyze/batches.h"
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

struct BatchesSeen {
  bool shared = false;
  bool uncounted = false;
};

// Groups the copies, memsets and migrations. measure(event, size) gives a record's value, if known.
template <class F>
void GroupMemoryOps(ReportBuilder& report, Groups& groups, const Cells& before, F measure) {
  const Model& model = report.model;
  const auto add = [&](Kind kind, const Event& event, std::optional<std::int64_t> size) {
    const auto key = [&] {
      Cells cells = before;
      cells.emplace_back(OperationName(kind, model.ShapeOf(event)));
      return cells;
    };
    Samples& samples = groups.Of(kind, event, key);
    const std::int64_t count = kind == Kind::kCopy ? CopiesIn(model.ShapeOf(event)) : 1;
    const std::optional<std::int64_t> value = measure(event, size);
    value ? samples.AddShares(*value, count) : samples.AddUnknown(count);
  };
  const auto size_of = [&](const Event& work) {
    return model.ShapeOf(work).size() ? std::optional(model.BytesOf(work)) : std::nullopt;
  };
  auto& seen = report.Kept<BatchesSeen>();
  for (const Process& process : model.processes) {
    UncountedBatches batches(model, process);
    report.selection.ForEach(process, Kind::kCopy, [&](const Event& copy) {
      add(Kind::kCopy, copy, size_of(copy));
      seen.shared = seen.shared || CopiesIn(model.ShapeOf(copy)) > 1;
      seen.uncounted = seen.uncounted || batches.Has(copy);
    });
    report.selection.ForEach(process, Kind::kMemset, [&](const Event& memset) {
      add(Kind::kMemset, memset, size_of(memset));
    });
    report.selection.ForEach<MemoryEvent>(process, Kind::kUm, [&](const MemoryEvent& event) {
      if (IsMigration(model.ShapeOf(event).type)) add(Kind::kUm, event, event.amount());
    });
  }
  if (seen.uncounted) report.Note(kUncountedBatchNote);
  if (seen.shared) {
    report.Note(
        "CUPTI gives only the total time and size of a batch of copies. Totals, counts and "
        "averages are exact; the other statistics take a batch's copies as equal.");
  }
}

std::optional<std::int64_t> DurationOf(const Event& event, std::optional<std::int64_t>) {
  return event.timed() ? std::optional(event.duration()) : std::nullopt;
}

std::optional<std::int64_t> SizeOf(const Event&, std::optional<std::int64_t> size) { return size; }

// By operation, over the records that have both a size and a time.
std::map<std::string, Cell> ThroughputsOf(const ReportBuilder& report) {
  const Model& model = report.model;
  struct Moved {
    std::int64_t bytes = 0, ns = 0;

    void Add(const Moved& other) {
      AddTo(bytes, other.bytes);
      AddTo(ns, other.ns);
    }
  };
  absl::flat_hash_map<std::pair<Kind, std::uint32_t>, Moved> by_shape;
  for (const Kind kind : {Kind::kCopy, Kind::kMemset}) {
    report.selection.ForEach(kind, [&](const Process&, const Event& work) {
      if (work.timed() && model.ShapeOf(work).size())
        by_shape[{kind, work.shape}].Add({model.BytesOf(work), work.duration()});
    });
  }
  report.selection.ForEach<MemoryEvent>(Kind::kUm, [&](const Process&, const MemoryEvent& event) {
    if (event.timed() && IsMigration(model.ShapeOf(event).type))
      by_shape[{Kind::kUm, event.shape}].Add({event.amount(), event.duration()});
  });
  auto& by_name = report.Kept<std::map<std::string, Moved>>();
  for (const auto& [key, moved] : by_shape)
    by_name[OperationName(key.first, model.shapes[key.second])].Add(moved);
  std::map<std::string, Cell> throughputs;
  for (const auto& [name, moved] : by_name) throughputs[name] = Throughput(moved.bytes, moved.ns);
  return throughputs;
}

}  // namespace

void CudaGpuKernSum(ReportBuilder& report) {
  Groups& groups = Groups::KeptBy(report);
  GroupKernels(report, groups, [](const Shape&) { return Cells{}; });
  groups.WriteTimes(report, "Instances", {"Name"});
}

void CudaGpuKernGbSum(ReportBuilder& report) {
  Groups& groups = Groups::KeptBy(report);
  GroupKernels(report, groups, [](const Shape& s) {
    return Cells{absl::StrFormat("%4d %4d %4d", s.grid_x, s.grid_y, s.grid_z),
                 absl::StrFormat("%4d %4d %4d", s.block_x, s.block_y, s.block_z)};
  });
  groups.WriteTimes(report, "Instances", {"GridXYZ", "BlockXYZ", "Name"});
}

void CudaGpuMemTimeSum(ReportBuilder& report) {
  Groups& groups = Groups::KeptBy(report);
  GroupMemoryOps(report, groups, {}, DurationOf);
  groups.WriteTimes(report, "Count", {"Operation"});
  if (!report.args.with_throughput) return;
  std::map<std::string, Cell> throughputs = ThroughputsOf(report);
  report.AddToRows("Throughput", Unit::kBytesPerSecond, [&](const Cells& row) {
    return throughputs[std::get<std::string>(row.back())];
  });
}

void CudaGpuMemSizeSum(ReportBuilder& report) {
  Groups& groups = Groups::KeptBy(report);
  GroupMemoryOps(report, groups, {}, SizeOf);
  if (!groups.AreFinal(report)) return;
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
  Groups& groups = Groups::KeptBy(report);
  GroupKernels(report, groups, [](const Shape&) { return Cells{"CUDA_KERNEL"}; });
  GroupMemoryOps(report, groups, {"MEMORY_OPER"}, DurationOf);
  groups.WriteTimes(report, "Instances", {"Category", "Operation"});
}

}  // namespace gpuprof::impl
