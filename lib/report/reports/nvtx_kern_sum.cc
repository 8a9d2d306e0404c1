#include <cstdint>
#include <map>
#include <set>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "lib/analyze/distinct_ranges.h"
#include "lib/report/catalog.h"
#include "lib/report/nsys_names.h"
#include "lib/report/reports/range_notes.h"

namespace gpuprof::impl {
namespace {

// How often a climb through nested ranges asks whether it has been there before.
constexpr std::uint32_t kLevelsPerCheck = 32;

struct Group {
  Samples kernels;
  std::int64_t instance_count = 0;
  // The ends, ids and starts of those that a later slice may have more kernels of.
  std::set<std::tuple<std::int64_t, std::uint64_t, std::int64_t>> unsettled;
  // Of the trace, or of its latest slice.
  absl::flat_hash_set<const RangeEvent*> instances;
  const Event* last_kernel = nullptr;

  void CountInstances(std::int64_t settled_ns) {
    for (const RangeEvent* range : instances) {
      const std::tuple key(range->end, range->id, range->start);
      if (unsettled.count(key) == 0) ++instance_count;
      if (range->end >= settled_ns) unsettled.insert(key);
    }
    unsettled.erase(unsettled.begin(), unsettled.lower_bound({settled_ns, 0, 0}));
    instances.clear();
    last_kernel = nullptr;
  }
};

}  // namespace

void NvtxKernSum(ReportBuilder& report) {
  const Model& model = report.model;
  report.AddKey("NVTX Range")
      .Add("Style", Unit::kText)
      .Add("PID", Unit::kId)
      .Add("TID", Unit::kId)
      .Add("NVTX Inst", Unit::kCount);
  report.Add("Kern Inst", Unit::kCount)
      .Add("Total Time", Unit::kNanoseconds)
      .AddStatistics()
      .AddKey("Kernel Name");

  // By range, style, process, thread and kernel.
  auto& groups = report.Kept<std::map<Cells, Group>>();
  for (const Process& process : model.processes) {
    const auto& nodes = process.range_index.nodes();
    Attributor attributor(model, process);
    absl::flat_hash_map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, Group*> by_shapes;
    const DistinctRanges distinct(process);
    // Nodes above which the instances are counted already, each with its call's and kernel's
    // shapes.
    absl::flat_hash_set<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>> climbed;
    report.selection.ForEach(process, Kind::kKernel, [&](const Event& kernel) {
      const Origin origin = attributor.Of(Kind::kKernel, kernel);
      const bool called = origin.call != nullptr;
      const std::uint32_t call_shape = called ? origin.call->shape : kNone;
      const auto add = [&](const RangeEvent* range) {
        Group*& group =
            by_shapes[{range != nullptr ? range->shape : kNone, call_shape, kernel.shape}];
        if (group == nullptr) {
          Cells key = range != nullptr ? Cells{NsysRangeName(report, *range),
                                               NsysRangeStyle(model.ShapeOf(*range))}
                                       : Cells(2);
          key.insert(key.end(), {If(called, process.info.pid),
                                 called ? Cell(model.ShapeOf(*origin.call).thread) : Cell(),
                                 report.KernelLabel(kernel)});
          group = &groups[key];
        }
        // A kernel in nested ranges of one name counts once in their row.
        if (group->last_kernel != &kernel) group->kernels.AddDuration(kernel);
        group->last_kernel = &kernel;
        if (range != nullptr) group->instances.insert(range);
      };
      if (origin.node == kNone) add(nullptr);
      for (std::uint32_t node = origin.node; node != kNone; node = nodes[node].parent) {
        const bool checks = (nodes[node].depth + 1) % kLevelsPerCheck == 0;
        if (checks && !climbed.emplace(node, call_shape, kernel.shape).second)
          return distinct.ForEach(node, [&](const RangeEvent& range) { add(&range); });
        add(&process.ranges[nodes[node].range]);
      }
    });
  }
  for (auto& [key, group] : groups) {
    group.CountInstances(report.settled_ns());
    if (report.in_slice()) {
      group.kernels.Compact();
      continue;
    }
    const std::optional<Statistics> stats = group.kernels.Summarize();
    report.Row({{key.begin(), key.end() - 1},
                {group.instance_count, group.kernels.count(), stats ? Cell(stats->total) : Cell()},
                StatisticsCells(stats),
                {key.back()}});
  }
  report.Sort({{"NVTX Range", false}, {"PID", false}, {"TID", false}, {"Total Time", true}});
  NoteWorkInNoRange(report, RangeTotalsOf(report));
  NoteRangeLimits(report);
}

}  // namespace gpuprof::impl
