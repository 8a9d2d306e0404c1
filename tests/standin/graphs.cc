// Graphs, whose records depend on whether CUPTI saw them being instantiated.

#include <cuda.h>

#include <atomic>
#include <list>
#include <mutex>
#include <utility>

#include "tests/standin/api_call.h"

namespace standin {

struct GraphState {
  std::uint32_t id = 0;
  std::vector<Node> nodes;
  int attachment = -1;  // in which CUPTI saw it made
};

namespace {

// The stream that the driver runs conditional bodies on.
constexpr std::uint32_t kBodyStream = 11;
constexpr std::int64_t kBetweenNodesNs = 1000;

struct Unreported {
  Kernel kernel;
  Origin origin;
  std::int64_t start_steady_ns;
};

struct Graphs {
  std::mutex mutex;
  std::list<GraphState> made;
  std::vector<Unreported> bodies;
  std::uint32_t last_id = 100;
  std::atomic<int> attachment{0};
};

Graphs& TheGraphs() {
  static auto* const graphs = new Graphs;
  return *graphs;
}

void Clone(const std::vector<Node>& nodes) {
  for (const Node& node : nodes) {
    Clone(node.body);
    CUpti_GraphData data{};
    data.originalNode = reinterpret_cast<CUgraphNode>(const_cast<Node*>(&node));
    NotifyResource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &data);
    NotifyResource(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &data);
  }
}

// The kernel by which the driver does a copy or a memset where CUPTI cannot see it as one.
Kernel AsKernel(const Node& node) {
  if (node.type == Node::kKernel) return node.kernel;
  return {node.transfer.kind == 0 ? "memset32" : "memcpy32_post", node.transfer.duration_ns};
}

class Run {
 public:
  Run(const GraphState& graph, Origin origin, std::int64_t delay_ns, bool holds)
      : seen_(graph.attachment == TheGraphs().attachment),
        origin_(origin),
        next_node_(std::uint64_t{graph.id} << 32),
        clock_ns_(delay_ns),
        holds_(holds) {}

  // A graph's own nodes are numbered before those of its children and bodies.
  void Nodes(const std::vector<Node>& nodes, bool in_body = false, bool reported = true) {
    std::uint64_t next_own = std::exchange(next_node_, next_node_ + nodes.size());
    for (const Node& node : nodes) {
      const std::uint64_t id = next_own++;
      if (node.type == Node::kChild) Nodes(node.body, in_body, reported);
      if (node.type == Node::kConditional) Loop(node, reported);
      const bool works = node.type == Node::kKernel || node.type == Node::kTransfer;
      if (works && node.enabled) Work(node, id, in_body, reported);
    }
  }
  [[nodiscard]] std::int64_t clock_ns() const { return clock_ns_; }

 private:
  // A graph that CUPTI did not see made reports its body once, however often that ran, and
  // without times if it never did.
  void Loop(const Node& node, bool reported) {
    if (node.iterations == 0 && !seen_) {
      const bool outer_skipped = std::exchange(skipped_, true);
      Nodes(node.body, true, reported);
      skipped_ = outer_skipped;
    }
    const std::uint64_t first = next_node_;
    for (int turn = 0; turn < node.iterations; ++turn) {
      next_node_ = first;
      Nodes(node.body, true, reported && (seen_ || turn == 0));
    }
  }

  void Work(const Node& node, std::uint64_t id, bool in_body, bool reported) {
    Kernel kernel = AsKernel(node);
    kernel.skipped = skipped_;
    if (!skipped_)
      kernel.delay_ns = std::exchange(clock_ns_, clock_ns_ + kernel.duration_ns + kBetweenNodesNs);
    kernel.holds = holds_;
    if (!reported) return;
    const Origin origin{origin_.correlation, in_body ? kBodyStream : origin_.stream, id,
                        origin_.launched_ns};
    if (in_body && seen_) {
      kernel.holds = false;
      if (!Enabled(kKernelKind)) return;
      const std::lock_guard lock(TheGraphs().mutex);
      TheGraphs().bodies.push_back(
          {kernel, {0, kBodyStream, id, origin.launched_ns}, SteadyNs() + kernel.delay_ns});
    } else if (node.type == Node::kKernel || !seen_) {
      EmitKernel(kernel, origin);
    } else {
      Transfer transfer = node.transfer;
      transfer.delay_ns = kernel.delay_ns;
      transfer.holds = holds_;
      EmitTransfer(transfer, origin);
    }
  }

  const bool seen_;
  const Origin origin_;
  std::uint64_t next_node_;
  std::int64_t clock_ns_;
  const bool holds_;
  bool skipped_ = false;
};

const Node& NodeAt(CUgraphNode node) { return *reinterpret_cast<const Node*>(node); }

}  // namespace

void OnFinalize() { ++TheGraphs().attachment; }

Graph Instantiate(std::vector<Node> nodes) {
  Graphs& graphs = TheGraphs();
  Graph graph = nullptr;
  const NestedCalls call("cudaGraphInstantiate", "cuGraphInstantiateWithFlags", {Word(&graph)});
  {
    const std::lock_guard lock(graphs.mutex);
    const int attachment = Watched("cuGraphInstantiateWithFlags") ? graphs.attachment.load() : -1;
    graph = &graphs.made.emplace_back(GraphState{++graphs.last_id, std::move(nodes), attachment});
  }
  Clone(graph->nodes);
  return graph;
}

void MakeGraphNode(std::uint64_t id, std::uint64_t original) {
  CUpti_GraphData data{};
  data.node = reinterpret_cast<CUgraphNode>(id);
  data.originalNode = reinterpret_cast<CUgraphNode>(original);
  NotifyResource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &data);
  if (original != 0) NotifyResource(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &data);
}

void UpdateGraph(Graph graph, std::vector<Node> nodes) {
  graph->nodes = std::move(nodes);
  const NestedCalls call("cudaGraphExecUpdate", "cuGraphExecUpdate_v2",
                         {Word(graph), Word(&graph->nodes)});
}

void EnableNode(Graph graph, std::size_t node, bool enabled) {
  const NestedCalls call("cudaGraphNodeSetEnabled", "cuGraphNodeSetEnabled", {Word(graph)});
  graph->nodes.at(node).enabled = enabled;
}

std::int64_t LaunchGraph(Graph graph, Stream stream, std::int64_t delay_ns, bool holds) {
  const NestedCalls call("cudaGraphLaunch", "cuGraphLaunch", {Word(graph), Word(stream)});
  Run run(*graph, {call.correlation(), StreamId(stream)}, delay_ns, holds);
  run.Nodes(graph->nodes);
  return run.clock_ns() - delay_ns;
}

void FinishConditionalBodies() {
  std::vector<Unreported> ended;
  {
    const std::lock_guard lock(TheGraphs().mutex);
    std::vector<Unreported> running;
    for (const Unreported& work : TheGraphs().bodies)
      (work.start_steady_ns + work.kernel.duration_ns <= SteadyNs() ? ended : running)
          .push_back(work);
    TheGraphs().bodies = std::move(running);
  }
  for (const Unreported& work : ended) EmitKernel(work.kernel, work.origin);
}

}  // namespace standin

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUptiResult cuptiGetGraphExecId(CUgraphExec graph, uint32_t* id) {
  if (graph == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  *id = reinterpret_cast<standin::Graph>(graph)->id;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) {
  *id = standin::Word(node);
  return CUPTI_SUCCESS;
}
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* handles, size_t* count) {
  auto& nodes = *reinterpret_cast<std::vector<standin::Node>*>(graph);
  *count = nodes.size();
  for (size_t i = 0; handles != nullptr && i < nodes.size(); ++i)
    handles[i] = reinterpret_cast<CUgraphNode>(&nodes[i]);
  return CUDA_SUCCESS;
}
#undef cuGraphNodeGetDependentNodes
CUresult CUDAAPI cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* /*nodes*/,
                                              size_t* count) {
  *count = standin::NodeAt(node).dependents;
  return CUDA_SUCCESS;
}
CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  // For each Node::Type. 13 is a conditional node, which older headers lack.
  constexpr int kTypes[] = {CU_GRAPH_NODE_TYPE_KERNEL,
                            CU_GRAPH_NODE_TYPE_MEMCPY,
                            CU_GRAPH_NODE_TYPE_HOST,
                            CU_GRAPH_NODE_TYPE_GRAPH,
                            13,
                            CU_GRAPH_NODE_TYPE_MEM_ALLOC};
  *type = static_cast<CUgraphNodeType>(kTypes[standin::NodeAt(node).type]);
  return CUDA_SUCCESS;
}
CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* graph) {
  *graph = reinterpret_cast<CUgraph>(&reinterpret_cast<standin::Node*>(node)->body);
  return CUDA_SUCCESS;
}
CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  const standin::Kernel& kernel = standin::NodeAt(node).kernel;
  parameters->func = reinterpret_cast<CUfunction>(standin::Word(standin::FunctionOf(kernel)));
  parameters->blockDimX = static_cast<unsigned>(kernel.block[0]);
  parameters->blockDimY = static_cast<unsigned>(kernel.block[1]);
  parameters->blockDimZ = static_cast<unsigned>(kernel.block[2]);
  parameters->sharedMemBytes = static_cast<unsigned>(kernel.dynamic_shared_bytes);
  return CUDA_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
