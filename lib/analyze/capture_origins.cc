#include "lib/analyze/capture_origins.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "lib/analyze/attribution.h"
#include "lib/analyze/captures.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// The kinds of a graph's working nodes, in the order in which they were made.
using GraphForm = std::vector<Kind>;

struct CapturedGraph {
  GraphForm form;
  std::vector<std::uint32_t> ranges;  // for each of those nodes
  std::int64_t instantiated_ns = 0;   // by the first such call after it, if before the next capture
};

struct ReplayedGraph {
  std::map<std::uint64_t, Kind> nodes;
  std::int64_t first_run_ns = kEndOfTime;
};

std::optional<Kind> KindCapturedBy(const Model& model, const Event& call) {
  if (model.Does(call, kLaunches)) return Kind::kKernel;
  if (model.Does(call, kCopiesMemory)) return Kind::kCopy;
  if (model.Does(call, kSetsMemory)) return Kind::kMemset;
  return std::nullopt;
}

std::optional<Kind> KindAddedBy(const std::string& call) {
  if (Contains(call, "GraphAddKernelNode")) return Kind::kKernel;
  if (Contains(call, "GraphAddMemcpyNode")) return Kind::kCopy;
  if (Contains(call, "GraphAddMemsetNode")) return Kind::kMemset;
  return std::nullopt;
}

// Those that were built node by node too.
std::vector<CapturedGraph> CapturedGraphsOf(const Model& model, const Process& process) {
  const Captures captures(model, process);
  Attributor attributor(model, process);
  std::vector<CapturedGraph> graphs;
  bool capturing = false;
  std::uint32_t previous = 0;
  for (const Event& call : process.calls) {
    // Of the calls that share an id, the outermost stands for them all.
    const bool nested = call.correlation == std::exchange(previous, call.correlation);
    if (nested || model.ShapeOf(call).result != 0) continue;
    if (model.Does(call, kBeginsCapture) && !std::exchange(capturing, true)) graphs.emplace_back();
    if (model.Does(call, kEndsCapture)) capturing = false;
    const std::optional<Kind> added = KindAddedBy(model.NameOf(call));
    if (added && (graphs.empty() || graphs.back().instantiated_ns != 0)) graphs.emplace_back();
    if (graphs.empty()) continue;
    CapturedGraph& graph = graphs.back();
    if (!capturing && model.Does(call, kInstantiatesGraph) && graph.instantiated_ns == 0)
      graph.instantiated_ns = call.start;
    std::optional<Kind> kind = added;
    if (!kind && capturing && captures.Hold(call)) kind = KindCapturedBy(model, call);
    if (!kind) continue;
    graph.form.push_back(*kind);
    graph.ranges.push_back(attributor.Of(Kind::kCall, call).node);
  }
  return graphs;
}

// By the graph's id, which is the upper half of its nodes'. Both rise as they are given out.
std::map<std::uint64_t, ReplayedGraph> ReplayedGraphsOf(const Model& model,
                                                        const Process& process) {
  std::map<std::uint64_t, ReplayedGraph> graphs;
  for (const Kind kind : kGpuKinds) {
    for (const Event& work : process.Of(kind)) {
      const std::uint64_t node = model.ShapeOf(work).graph_node;
      if (node == 0) continue;
      ReplayedGraph& graph = graphs[node >> 32];
      graph.nodes.try_emplace(node, kind);
      if (work.timed()) graph.first_run_ns = std::min(graph.first_run_ns, work.end);
    }
  }
  return graphs;
}

}  // namespace

CaptureOrigins::CaptureOrigins(const Model& model, const Process& process)
    : inferred_(process.Of<MemoryEvent>(Kind::kGraphNode).empty()) {
  if (inferred_) {
    PairByForm(model, process);
  } else {
    FollowIds(model, process);
  }
}

std::optional<std::uint32_t> CaptureOrigins::Of(std::uint64_t graph_node) const {
  const auto found = ranges_.find(graph_node);
  return found == ranges_.end() ? std::nullopt : std::optional(found->second);
}

void CaptureOrigins::FollowIds(const Model& model, const Process& process) {
  Attributor attributor(model, process);
  for (const MemoryEvent& made : process.Of<MemoryEvent>(Kind::kGraphNode)) {
    // A clone is first reported as a new node, and then as the clone that it is.
    if (made.value == 0) {
      ranges_[made.address] = attributor.Of(Kind::kGraphNode, made).node;
    } else if (const std::optional<std::uint32_t> original = Of(made.value)) {
      ranges_[made.address] = *original;
    } else {
      ranges_.erase(made.address);
    }
  }
}

// Graphs of one form are paired in their order, and only if each of the captures gave one that ran.
void CaptureOrigins::PairByForm(const Model& model, const Process& process) {
  const std::map<std::uint64_t, ReplayedGraph> replayed = ReplayedGraphsOf(model, process);
  if (replayed.empty()) return;
  const std::vector<CapturedGraph> captured = CapturedGraphsOf(model, process);
  struct Alike {
    std::vector<const CapturedGraph*> captured;
    std::vector<const ReplayedGraph*> replayed;
  };
  std::map<GraphForm, Alike> by_form;
  for (const CapturedGraph& graph : captured) {
    if (graph.instantiated_ns != 0) by_form[graph.form].captured.push_back(&graph);
  }
  for (const auto& [id, graph] : replayed) {
    GraphForm form;
    for (const auto& [node, kind] : graph.nodes) form.push_back(kind);
    by_form[form].replayed.push_back(&graph);
  }
  const auto ran_after = [](const CapturedGraph* capture, const ReplayedGraph* replay) {
    return capture->instantiated_ns <= replay->first_run_ns;
  };
  for (const auto& [form, alike] : by_form) {
    if (!std::equal(alike.captured.begin(), alike.captured.end(), alike.replayed.begin(),
                    alike.replayed.end(), ran_after))
      continue;
    for (std::size_t i = 0; i < alike.captured.size(); ++i) {
      auto range = alike.captured[i]->ranges.begin();
      for (const auto& [node, kind] : alike.replayed[i]->nodes) ranges_[node] = *range++;
    }
  }
}

}  // namespace gpuprof::impl
