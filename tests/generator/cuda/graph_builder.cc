#include "tests/generator/cuda/graph_builder.h"

#include "tests/generator/cuda/check.h"

namespace gpuprof::generator {
namespace {

// What CUDA takes for a node's dependencies.
class After {
 public:
  explicit After(cudaGraphNode_t node) : node_(node) {}
  [[nodiscard]] const cudaGraphNode_t* nodes() const { return node_ != nullptr ? &node_ : nullptr; }
  [[nodiscard]] std::size_t count() const { return node_ != nullptr ? 1 : 0; }

 private:
  cudaGraphNode_t node_;
};

cudaGraphNode_t AddKernel(cudaGraph_t graph, After after, Kernel kernel,
                          const cudaLaunchConfig_t& config, KernelArguments argument) {
  void* arguments[] = {&argument};
  cudaKernelNodeParams parameters{};
  parameters.func = const_cast<void*>(AddressOf(kernel));
  parameters.gridDim = config.gridDim;
  parameters.blockDim = config.blockDim;
  parameters.sharedMemBytes = static_cast<unsigned>(config.dynamicSmemBytes);
  parameters.kernelParams = arguments;
  cudaGraphNode_t node = nullptr;
  MUST(cudaGraphAddKernelNode(&node, graph, after.nodes(), after.count(), &parameters));
  return node;
}

}  // namespace

GraphBuilder::GraphBuilder(Workbench& bench) : bench_(bench) {
  for (cudaStream_t& stream : streams_)
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  MUST(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming));
}

BuiltGraph GraphBuilder::Build(const step::BuildGraph& build) {
  captures_ = build.captured;
  if (captures_ && IsFlat(build.nodes)) return {Capture(build.nodes, build.parallel), {}};
  MUST(cudaGraphCreate(&root_, 0));
  return {root_, AddAll(root_, build.nodes, build.parallel)};
}

cudaGraph_t GraphBuilder::Capture(const std::vector<Work>& nodes, bool parallel) {
  const auto follow = [this](cudaStream_t leader, cudaStream_t follower) {
    MUST(cudaEventRecord(event_, leader));
    MUST(cudaStreamWaitEvent(follower, event_, 0));
  };
  const bool forks = parallel && nodes.size() > 1;
  MUST(cudaStreamBeginCapture(streams_[0], cudaStreamCaptureModeGlobal));
  if (forks) follow(streams_[0], streams_[1]);
  for (std::size_t i = 0; i < nodes.size(); ++i)
    bench_.Submit(nodes[i], streams_[forks ? i % 2 : 0], kNoTag);
  if (forks) follow(streams_[1], streams_[0]);
  cudaGraph_t graph = nullptr;
  MUST(cudaStreamEndCapture(streams_[0], &graph));
  return graph;
}

std::vector<cudaGraphNode_t> GraphBuilder::AddAll(cudaGraph_t graph, const std::vector<Work>& nodes,
                                                  bool parallel) {
  std::vector<cudaGraphNode_t> added;
  added.reserve(nodes.size());
  for (const Work& work : nodes)
    added.push_back(Add(graph, parallel || added.empty() ? nullptr : added.back(), work));
  return added;
}

cudaGraphNode_t GraphBuilder::Add(cudaGraph_t graph, cudaGraphNode_t after, const Work& work) {
  if (work.kind == Work::kChild) return AddChild(graph, after, work);
  if (work.kind == Work::kIf || work.kind == Work::kWhile)
    return AddConditional(graph, after, work);
  const After needs(after);
  if (work.kind == Work::kKernel) {
    return AddKernel(graph, needs, work.kernel, Workbench::ConfigOf(work, nullptr, kNoTag),
                     bench_.ArgumentsOf(work));
  }
  cudaGraphNode_t node = nullptr;
  const auto [to, from, bytes, kind] = bench_.TransferOf(work);
  if (work.kind == Work::kCopy) {
    MUST(cudaGraphAddMemcpyNode1D(&node, graph, needs.nodes(), needs.count(), to, from, bytes,
                                  kind));
  } else if (work.kind == Work::kMemset) {
    cudaMemsetParams set{};
    set.dst = to;
    set.value = set.elementSize = 1;
    set.width = bytes;
    set.height = 1;
    MUST(cudaGraphAddMemsetNode(&node, graph, needs.nodes(), needs.count(), &set));
  } else {
    const cudaHostNodeParams host{DoNothing, nullptr};
    MUST(cudaGraphAddHostNode(&node, graph, needs.nodes(), needs.count(), &host));
  }
  return node;
}

cudaGraphNode_t GraphBuilder::AddChild(cudaGraph_t graph, cudaGraphNode_t after, const Work& work) {
  cudaGraph_t child = nullptr;
  if (captures_) {
    child = Capture(work.body, false);
  } else {
    MUST(cudaGraphCreate(&child, 0));
    AddAll(child, work.body, false);
  }
  const After needs(after);
  cudaGraphNode_t node = nullptr;
  MUST(cudaGraphAddChildGraphNode(&node, graph, needs.nodes(), needs.count(), child));
  MUST(cudaGraphDestroy(child));
  return node;
}

cudaGraphNode_t GraphBuilder::AddConditional(cudaGraph_t graph, cudaGraphNode_t after,
                                             const Work& work) {
  const bool loops = work.kind == Work::kWhile;
  cudaGraphNodeParams parameters{};
  parameters.type = cudaGraphNodeTypeConditional;
  cudaConditionalNodeParams& conditional = parameters.conditional;
  MUST(cudaGraphConditionalHandleCreate(&conditional.handle, root_, work.times > 0 ? 1 : 0,
                                        cudaGraphCondAssignDefault));
  conditional.type = loops ? cudaGraphCondTypeWhile : cudaGraphCondTypeIf;
  conditional.size = 1;
  const After needs(after);
  cudaGraphNode_t node = nullptr;
  MUST(cudaGraphAddNode(&node, graph, needs.nodes(), nullptr, needs.count(), &parameters));
  cudaGraph_t body = conditional.phGraph_out[0];
  if (!loops && captures_) {
    MUST(cudaStreamBeginCaptureToGraph(streams_[0], body, nullptr, nullptr, 0,
                                       cudaStreamCaptureModeGlobal));
    for (const Work& inner : work.body) bench_.Submit(inner, streams_[0], kNoTag);
    MUST(cudaStreamEndCapture(streams_[0], nullptr));
    return node;
  }
  const std::vector<cudaGraphNode_t> added = AddAll(body, work.body, false);
  if (!loops) return node;

  Work steer;
  steer.kernel = kSteerKernel;
  KernelArguments arguments = bench_.ArgumentsOf(steer);
  arguments.loop = conditional.handle;
  arguments.rounds_done = bench_.NewLoopCounter();
  arguments.rounds = static_cast<unsigned>(work.times);
  cudaLaunchConfig_t one_thread{};
  one_thread.gridDim = one_thread.blockDim = dim3(1);
  AddKernel(body, After(added.back()), kSteerKernel, one_thread, arguments);
  return node;
}

}  // namespace gpuprof::generator
