#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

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

// One range's share of a row.
struct ProjectedRange {
  Totals* totals = nullptr;
  Projection projection;
  std::int64_t host_ns = 0, level = 0, children = 0;
  std::int64_t end_ns = 0;  // its own, or that of a child that outlasts it

  void AddToTotals() const {
    if (projection.operations == 0) return;
    totals->projected.AddDuration({projection.start, projection.end, 0, 0});
    AddTo(totals->host_ns, host_ns);
    totals->operations += projection.operations;
    totals->levels += level;
    totals->children += children;
  }
};

struct Projections {
  std::map<Cells, Totals> groups;
  // What later slices may have more work of: ranges by id and start, and calls by start and thread.
  std::map<std::pair<std::uint64_t, std::int64_t>, ProjectedRange> unsettled;
  std::set<std::pair<std::int64_t, std::uint32_t>> counted_calls;
};

// Notes the counted calls whose work, as a graph's may, goes on in a later slice.
void CarryCalls(const Model& model, const Process& process, const std::vector<bool>& counted,
                Projections& kept) {
  if (model.part.until_ns == INT64_MAX) return kept.counted_calls.clear();
  for (const Kind kind : kGpuKinds) {
    CallFinder calls(process.calls);
    for (const Event& work : process.Of(kind)) {
      const Event* call =
          work.start >= model.part.until_ns ? calls.Find(work.correlation) : nullptr;
      if (call != nullptr && counted[process.calls.IndexOf(*call)])
        kept.counted_calls.emplace(call->start, model.ShapeOf(*call).thread);
    }
  }
}

// By range.
std::vector<Projection> Project(const ReportBuilder& report, const Process& process,
                                Projections& kept) {
  const auto& nodes = process.range_index.nodes();
  std::vector<Projection> by_node(nodes.size());
  std::vector<bool> counted(process.calls.size());
  Attributor attributor(report.model, process);
  report.selection.ForEachWork(process, [&](Kind kind, const Event& work) {
    const Origin origin = attributor.Of(kind, work);
    if (origin.node == kNone || origin.call == nullptr) return;
    const std::size_t call = process.calls.IndexOf(*origin.call);
    const std::pair key(origin.call->start, report.model.ShapeOf(*origin.call).thread);
    const bool again = counted[call] || kept.counted_calls.count(key) != 0;
    by_node[origin.node].Add({work.timed() ? work.start : kEndOfTime, work.end, again ? 0 : 1});
    counted[call] = true;
  });
  CarryCalls(report.model, process, counted, kept);
  std::vector<Projection> by_range(process.ranges.size());
  for (std::size_t node = nodes.size(); node-- > 0;) {
    by_range[nodes[node].range].Add(by_node[node]);
    if (nodes[node].parent != kNone) by_node[nodes[node].parent].Add(by_node[node]);
  }
  return by_range;
}

void AddRanges(const ReportBuilder& report, const Process& process, Projections& kept) {
  const std::vector<Projection> projections = Project(report, process, kept);
  const auto& nodes = process.range_index.nodes();
  const auto key_of = [](const RangeEvent& range) { return std::pair(range.id, range.start); };
  std::vector<std::int64_t> children(projections.size());
  std::vector<std::int64_t> ends(projections.size());  // of the children
  for (std::size_t i = 0; i < projections.size(); ++i) {
    const std::uint32_t parent = nodes[process.range_index.NodeOf(i)].parent;
    if (parent == kNone) continue;
    ends[nodes[parent].range] = std::max(ends[nodes[parent].range], process.ranges[i].end);
    const auto earlier = kept.unsettled.find(key_of(process.ranges[i]));
    const bool had_work =
        earlier != kept.unsettled.end() && earlier->second.projection.operations > 0;
    if (projections[i].operations > 0 && !had_work) ++children[nodes[parent].range];
  }
  for (std::size_t i = 0; i < projections.size(); ++i) {
    const RangeEvent& range = process.ranges[i];
    const bool has_work = projections[i].operations > 0 || projections[i].end > 0;
    if (!has_work && children[i] == 0 && ends[i] <= range.end) continue;
    ProjectedRange projected;
    if (const auto earlier = kept.unsettled.extract(key_of(range))) projected = earlier.mapped();
    projected.projection.Add(projections[i]);
    projected.children += children[i];
    projected.end_ns = std::max({projected.end_ns, range.end, ends[i]});
    if (has_work && projected.totals == nullptr) {
      projected.totals =
          &kept.groups[{NsysRangeName(report, range), NsysRangeStyle(report.model.ShapeOf(range))}];
      projected.host_ns = range.duration();
      projected.level = nodes[process.range_index.NodeOf(i)].depth;
    }
    if (projected.end_ns < report.settled_ns()) {
      projected.AddToTotals();
    } else {
      kept.unsettled[key_of(range)] = projected;
    }
  }
  for (auto range = kept.unsettled.begin(); range != kept.unsettled.end();) {
    const bool settled = range->second.end_ns < report.settled_ns();
    if (settled) range->second.AddToTotals();
    range = settled ? kept.unsettled.erase(range) : std::next(range);
  }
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

  auto& kept = report.Kept<Projections>();
  for (const Process& process : model.processes) AddRanges(report, process, kept);
  for (auto& [key, totals] : kept.groups) {
    if (report.in_slice()) {
      totals.projected.Compact();
      continue;
    }
    const std::int64_t count = totals.projected.count();
    const std::optional<Statistics> stats = totals.projected.Summarize();
    report.Row({key,
                {stats ? Cell(stats->total) : Cell(), totals.host_ns, count},
                StatisticsCells(stats),
                {totals.operations, Ratio(totals.operations, count), Ratio(totals.levels, count),
                 Ratio(totals.children, count)}});
  }
  report.Sort({{"Total Proj Time", true}});
  NoteWorkInNoRange(report, RangeTotalsOf(report));
  NoteRangeLimits(report);
}

}  // namespace gpuprof::impl
