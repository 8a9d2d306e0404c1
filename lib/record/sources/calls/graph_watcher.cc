#include "lib/record/sources/calls/graph_watcher.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace gpuprof::impl {
namespace {

// CU_GRAPH_NODE_TYPE_CONDITIONAL and CUgraphNodeParams, which the 12.1 headers lack. A kernel's
// parameters begin as CUDA_KERNEL_NODE_PARAMS does.
constexpr int kConditionalNode = 13;
struct AnyNodeParams {
  int type;
  int reserved[3];
  union {
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUgraph child;
  };
};

}  // namespace

std::uint32_t GraphWatcher::IdOf(CUgraphExec graph) const {
  std::uint32_t id = 0;
  const bool known =
      cupti_.get_graph_exec_id != nullptr && cupti_.get_graph_exec_id(graph, &id) == CUPTI_SUCCESS;
  return known ? id : 0;
}

std::uint32_t GraphWatcher::OnLaunched(CUgraphExec graph) {
  const GraphFacts* known = facts_.graphs.Find(IdOf(graph));
  if (known == nullptr) return kGraphFromBeforeAttach;
  if (known->allocates) facts_.graph_allocated = true;
  if (known->conditional) facts_.conditional_graph_launched = true;
  return (known->conditional ? kOutlastsStop : 0U) | (known->branches ? kGraphHasBranches : 0U) |
         (known->surely_works ? 0U : kNoWorkDue);
}

void GraphWatcher::AddKernel(const CUDA_KERNEL_NODE_PARAMS& node, GraphFacts& graph,
                             KernelInspector::Memo& memo) {
  if (const KernelFacts* kernel = kernels_.Inspect(LaunchOf(node), nullptr, memo))
    graph.kernels.push_back(kernel);
}

void GraphWatcher::AddNode(CUgraphNode node, GraphFacts& graph, KernelInspector::Memo& memo) {
  int type = -1;
  if (!queries_.node_type(node, &type)) return;
  if (type == kConditionalNode) graph.conditional = true;
  if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE)
    graph.allocates = true;
  CUDA_KERNEL_NODE_PARAMS kernel{};
  if (type == CU_GRAPH_NODE_TYPE_KERNEL && queries_.kernel_node(node, &kernel))
    AddKernel(kernel, graph, memo);
}

void GraphWatcher::AddAllNodes(CUgraph source, GraphFacts& graph, KernelInspector::Memo& memo) {
  std::size_t count = 0;
  if (!queries_.graph_nodes(source, nullptr, &count) || count == 0) return;
  std::vector<CUgraphNode> nodes(count);
  if (!queries_.graph_nodes(source, nodes.data(), &count)) return;
  for (CUgraphNode node : nodes) {
    AddNode(node, graph, memo);
    int type = -1;
    CUgraph child = nullptr;
    const bool is_child = queries_.node_type(node, &type) && type == CU_GRAPH_NODE_TYPE_GRAPH;
    if (is_child && queries_.child_graph(node, &child)) AddAllNodes(child, graph, memo);
  }
}

bool GraphWatcher::HasBranches(CUgraph source, const std::vector<CUgraphNode>& nodes) const {
  std::size_t count = 0;
  if (queries_.root_nodes(source, nullptr, &count) && count > 1) return true;
  return std::any_of(nodes.begin(), nodes.end(), [&](CUgraphNode node) {
    return queries_.dependent_nodes(node, nullptr, &count) && count > 1;
  });
}

void GraphWatcher::OnInstantiated(CUgraphExec made, CUgraph source,
                                  const std::vector<CUgraphNode>& nodes,
                                  KernelInspector::Memo& memo) {
  const std::uint32_t id = IdOf(made);
  if (id == 0) return;
  GraphFacts graph;
  for (CUgraphNode node : nodes) AddNode(node, graph, memo);
  graph.branches = graph.conditional && HasBranches(source, nodes);
  graph.surely_works = !graph.kernels.empty() && !graph.conditional;
  graph.names_suspect = facts_.first_unload_ns != 0;
  facts_.graphs.Set(id, std::move(graph));
}

// Some programs update a graph for every token, so its new kernels are looked at only where their
// names are at stake. The old ones stay listed, since their records may be yet to come.
void GraphWatcher::OnChanged(CallRole role, const CUpti_CallbackData& call,
                             KernelInspector::Memo& memo) {
  const bool suspect = facts_.first_unload_ns != 0;
  const bool may_resize = role != CallRole::kEnableNode && role != CallRole::kUpdateKernelNode;
  const std::uint32_t id = IdOf(Parameter<CUgraphExec>(call, 0));
  const GraphFacts* known = facts_.graphs.Find(id);
  if (known == nullptr) return;
  const bool is_news = role == CallRole::kEnableNode || (may_resize && !known->updated);
  if (!is_news && !suspect) return;
  GraphFacts graph = *known;
  graph.updated |= may_resize;
  if (role == CallRole::kEnableNode) {
    graph.surely_works = false;
  } else if (suspect) {
    graph.names_suspect = true;
    AddUpdatedKernels(role, call, graph, memo);
  }
  facts_.graphs.Set(id, std::move(graph));
}

void GraphWatcher::AddUpdatedKernels(CallRole role, const CUpti_CallbackData& call,
                                     GraphFacts& graph, KernelInspector::Memo& memo) {
  if (role == CallRole::kUpdateGraph) AddAllNodes(Parameter<CUgraph>(call, 1), graph, memo);
  if (role == CallRole::kUpdateChildGraph) AddAllNodes(Parameter<CUgraph>(call, 2), graph, memo);
  if (role == CallRole::kUpdateKernelNode)
    AddKernel(*Parameter<const CUDA_KERNEL_NODE_PARAMS*>(call, 2), graph, memo);
  if (role == CallRole::kUpdateNode) {
    const AnyNodeParams& node = *Parameter<const AnyNodeParams*>(call, 2);
    if (node.type == CU_GRAPH_NODE_TYPE_KERNEL) AddKernel(node.kernel, graph, memo);
    if (node.type == CU_GRAPH_NODE_TYPE_GRAPH) AddAllNodes(node.child, graph, memo);
  }
}

// The one wait in a call's callback, and only during a Detach or a ProfileCounters. Each looks at
// the count after it has set the flag, so one of the two sides always sees the other.
void GraphWatcher::BeginCapture() {
  ++facts_.open_captures;
  while (facts_.synchronizing) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

// A capture may have begun before CUPTI attached, so the count stops at 0.
void GraphWatcher::EndCapture() {
  int open = facts_.open_captures;
  while (open > 0 && !facts_.open_captures.compare_exchange_weak(open, open - 1)) {
  }
}

void GraphWatcher::OnEnter(CallRole role, Memo& memo) {
  if (role == CallRole::kInstantiate) {
    facts_.has_graphs = true;
    memo.instantiating = true;
    memo.cloned.clear();
  } else if (role == CallRole::kBeginCapture) {
    facts_.has_graphs = true;
    BeginCapture();
  } else if (role == CallRole::kGraphLaunch && !memo.has_replayed) {
    facts_.graph_replaying_threads.Intern(static_cast<std::uint32_t>(gettid()));
    facts_.has_graphs = true;
    memo.has_replayed = true;
  }
}

void GraphWatcher::OnExit(CallRole role, const CUpti_CallbackData& call, bool succeeded, Memo& memo,
                          KernelInspector::Memo& kernel_memo) {
  switch (role) {
    case CallRole::kInstantiate:
      // One whose beginning was missed stays unknown.
      if (std::exchange(memo.instantiating, false) && succeeded)
        OnInstantiated(*Parameter<CUgraphExec*>(call, 0), Parameter<CUgraph>(call, 1),
                       std::exchange(memo.cloned, {}), kernel_memo);
      break;
    case CallRole::kUpdateGraph:
    case CallRole::kUpdateChildGraph:
    case CallRole::kUpdateKernelNode:
    case CallRole::kUpdateTransferNode:
    case CallRole::kUpdateNode:
    case CallRole::kEnableNode:
      if (succeeded) OnChanged(role, call, kernel_memo);
      break;
    case CallRole::kBeginCapture:
      if (!succeeded) EndCapture();
      break;
    case CallRole::kEndCapture:
      EndCapture();
      break;
    default:
      break;
  }
}

}  // namespace gpuprof::impl
