// The work that graphs replayed, by the ranges that were open when it was captured.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/analyze/capture_origins.h"
#include "lib/base/text.h"
#include "lib/report/catalog.h"
#include "lib/report/range_totals.h"

namespace gpuprof::impl {
namespace {

struct ReplayedWork {
  std::int64_t nodes = 0;
  WorkTotals work;

  void Add(const ReplayedWork& other) {
    nodes += other.nodes;
    work.Add(other.work);
  }
};

// Adds up work by the path of names of its ranges.
class CapturedPaths {
 public:
  struct Path {
    std::string text;
    std::uint32_t parent;  // an earlier path, or kNone
    ReplayedWork replayed{};
  };

  explicit CapturedPaths(const Model& model) : model_(model) {}

  // `by_node` is indexed by the nodes of the process's RangeIndex.
  void Add(const Process& process, std::vector<ReplayedWork> by_node) {
    const std::vector<RangeIndex::Node>& nodes = process.range_index.nodes();
    for (std::size_t node = nodes.size(); node-- > 0;) {
      if (nodes[node].parent != kNone) by_node[nodes[node].parent].Add(by_node[node]);
    }
    std::vector<std::uint32_t> path_of(nodes.size(), kNone);
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      if (by_node[node].nodes == 0) continue;
      const std::uint32_t parent = nodes[node].parent;
      path_of[node] = Child(parent == kNone ? kNone : path_of[parent],
                            model_.RangeName(process.ranges[nodes[node].range]));
      paths_[path_of[node]].replayed.Add(by_node[node]);
    }
  }

  [[nodiscard]] const std::vector<Path>& all() const { return paths_; }

 private:
  // Deep nesting would otherwise take quadratic memory.
  static constexpr std::size_t kMaxParentWidth = 400;

  std::uint32_t Child(std::uint32_t parent, const std::string& name) {
    const auto [entry, added] =
        index_.try_emplace({parent, name}, static_cast<std::uint32_t>(paths_.size()));
    if (!added) return entry->second;
    const std::string above =
        parent == kNone ? "" : Shorten(paths_[parent].text, kMaxParentWidth) + " > ";
    paths_.push_back({above + name, parent});
    return entry->second;
  }

  const Model& model_;
  std::vector<Path> paths_;
  std::map<std::pair<std::uint32_t, std::string>, std::uint32_t> index_;
};

bool UpdatesGraphs(const Model& model, const Process& process) {
  std::vector<bool> tried(model.shapes.size());
  return std::any_of(process.calls.begin(), process.calls.end(), [&](const Event& call) {
    if (tried[call.shape]) return false;
    tried[call.shape] = true;
    return Contains(model.NameOf(call), "GraphExecUpdate");
  });
}

}  // namespace

void CapturedRanges(ReportBuilder& report) {
  const Model& model = report.model;
  report.AddKey("Range at Capture")
      .Add("Nodes", Unit::kCount)
      .Add("Kernels", Unit::kCount)
      .Add("Memory Ops", Unit::kCount)
      .Add("Bytes", Unit::kBytes)
      .Add("Summed GPU Time", Unit::kNanoseconds);

  CapturedPaths paths(model);
  ReplayedWork in_no_range;
  ReplayedWork unknown;
  const bool has_ranges = report.Known(RangeSourcesOf(model));
  for (const Process& process : model.processes) {
    absl::flat_hash_map<std::uint64_t, WorkTotals> by_graph_node;
    report.selection.ForEachWork(process, [&](Kind kind, const Event& work) {
      if (const std::uint64_t node = model.ShapeOf(work).graph_node; node != 0)
        by_graph_node[node].Add(WorkTotals::Of(model, kind, work));
    });
    if (by_graph_node.empty()) continue;
    const CaptureOrigins origins(model, process);
    std::vector<ReplayedWork> by_range_node(process.range_index.nodes().size());
    bool any_known = false;
    for (const auto& [graph_node, work] : by_graph_node) {
      const std::optional<std::uint32_t> ranges = origins.Of(graph_node);
      if (!ranges || !has_ranges) {
        unknown.Add({1, work});
        continue;
      }
      any_known = true;
      (*ranges == kNone ? in_no_range : by_range_node[*ranges]).Add({1, work});
    }
    paths.Add(process, std::move(by_range_node));
    if (any_known && origins.inferred()) {
      report.Note(
          "This trace lacks the ids of captured nodes, so each graph was paired with the capture "
          "that has the same kinds of work in the same order.");
    }
    if (any_known && UpdatesGraphs(model, process))
      report.Note(
          "A graph that was updated keeps the ranges of the capture that it was made from.");
  }

  const auto add_row = [&](const std::string& name, const ReplayedWork& replayed) {
    const WorkTotals& work = replayed.work;
    if (replayed.nodes > 0)
      report.Row({{name, replayed.nodes, work.kernels, work.memory_ops, work.bytes, work.ns}});
  };
  for (const CapturedPaths::Path& path : paths.all()) add_row(path.text, path.replayed);
  report.Sort({{"Summed GPU Time", true}, {"Range at Capture", false}});
  add_row("(no range)", in_no_range);
  add_row("(capture unknown)", unknown);
  if (unknown.nodes > 0) {
    report.Note(
        "Work whose capture is unknown may belong to any range. Record the capture and the "
        "instantiation too, with this release and with API calls.");
  }
}

}  // namespace gpuprof::impl
