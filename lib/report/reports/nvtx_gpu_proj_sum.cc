#include "lib/report/catalog.h"
#include "lib/report/nsys_names.h"
#include "lib/report/reports/range_notes.h"

namespace gpuprof::impl {
namespace {

struct Projection {
  std::int64_t start = kEndOfTime;
  std::int64_t end = 0;
  std::int64_t operations = 0;  // distinct calls

  void Add(const Projection& other) {
    start = std::min(start, other.start);
    end = std::max(end, other.end);
    operations += other.operations;
  }
};

struct Totals {
  Samples projected;
  std::int64_t host_ns = 0, operations = 0, levels = 0, children = 0;
};

// By range.
std::vector<Projection> Project(const ReportBuilder& report, const Process& process) {
  const auto& nodes = process.range_index.nodes();
  std::vector<Projection> by_node(nodes.size());
  std::vector<bool> counted(process.calls.size());
  Attributor attributor(report.model, process);
  report.selection.ForEachWork(process, [&](Kind kind, const Event& work) {
    const Origin origin = attributor.Of(kind, work);
    if (origin.node == kNone || origin.call == nullptr) return;
    const std::size_t call = process.calls.IndexOf(*origin.call);
    by_node[origin.node].Add(
        {work.timed() ? work.start : kEndOfTime, work.end, counted[call] ? 0 : 1});
    counted[call] = true;
  });
  std::vector<Projection> by_range(process.ranges.size());
  for (std::size_t node = nodes.size(); node-- > 0;) {
    by_range[nodes[node].range].Add(by_node[node]);
    if (nodes[node].parent != kNone) by_node[nodes[node].parent].Add(by_node[node]);
  }
  return by_range;
}

}  // namespace

void NvtxGpuProjSum(ReportBuilder& report) {
  const Model& model = report.model;
  report.AddKey("Range")
      .Add("Style", Unit::kText)
      .Add("Total Proj Time", Unit::kNanoseconds)
      .Add("Total Range Time", Unit::kNanoseconds);
  report.Add("Range Instances", Unit::kCount).AddStatistics("Proj ");
  for (const char* name : {"Total GPU Ops", "Avg GPU Ops", "Avg Range Lvl", "Avg Num Child"})
    report.Add(name, Unit::kCount);

  std::map<Cells, Totals> groups;
  for (const Process& process : model.processes) {
    const std::vector<Projection> projections = Project(report, process);
    const auto& nodes = process.range_index.nodes();
    std::vector<std::int64_t> children(projections.size());
    for (std::size_t i = 0; i < projections.size(); ++i) {
      const std::uint32_t parent = nodes[process.range_index.NodeOf(i)].parent;
      if (parent != kNone && projections[i].operations > 0) ++children[nodes[parent].range];
    }
    for (std::size_t i = 0; i < projections.size(); ++i) {
      if (projections[i].operations == 0) continue;
      const RangeEvent& range = process.ranges[i];
      Totals& totals = groups[{NsysRangeName(report, range), NsysRangeStyle(model.ShapeOf(range))}];
      totals.projected.AddDuration({projections[i].start, projections[i].end, 0, 0});
      AddTo(totals.host_ns, range.duration());
      totals.operations += projections[i].operations;
      totals.levels += nodes[process.range_index.NodeOf(i)].depth;
      totals.children += children[i];
    }
  }
  for (auto& [key, totals] : groups) {
    const std::int64_t count = totals.projected.count();
    const std::optional<Statistics> stats = totals.projected.Summarize();
    report.Row({key,
                {stats ? Cell(stats->total) : Cell(), totals.host_ns, count},
                StatisticsCells(stats),
                {totals.operations, Ratio(totals.operations, count), Ratio(totals.levels, count),
                 Ratio(totals.children, count)}});
  }
  report.Sort({{"Total Proj Time", true}});
  NoteWorkInNoRange(report, RangeTotalsOf(report.selection));
  NoteRangeLimits(report);
}

}  // namespace gpuprof::impl
