// Graphs whose work is hard to see, and graphs that have none.

#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {
namespace {

Trace ProfileThreeReplays(cudaGraphExec_t graph, cudaStream_t stream) {
  return Profile([&] {
    for (int i = 0; i < 3; ++i) {
      Range step("step");
      CUDA_OK(cudaGraphLaunch(graph, stream));
    }
    CUDA_OK(cudaStreamSynchronize(stream));
  });
}

TEST_CASE("a graph's kernels stay kernels when they are named like copies") {
  GPUPROF_SKIP_WITHOUT_GPU();
  cudaStream_t stream = NewStream();
  for (const char* built : {"before CUPTI attached", "after"}) {
    CAPTURE(built);
    const Trace trace =
        ProfileThreeReplays(Capture(stream, [&] { KernelsWithCopyNames(stream); }), stream);
    GPUPROF_CHECK(trace, Kernels().Count() == 6 && Kernels("memset2d").Count() == 3);
    GPUPROF_CHECK(trace, Copies().Count() == 0 && Memsets().Count() == 0);
  }
}

TEST_CASE("replayed work shows the ranges that were open at its capture") {
  GPUPROF_SKIP_WITHOUT_GPU();
  cudaStream_t stream = NewStream();
  const auto capture = [&](const char* name) {
    return Capture(stream, [&] {
      Tiny(stream);
      const Range range(name);
      Other(stream);
    });
  };
  const Trace trace = Profile([&] {
    capture("unused");
    cudaGraphExec_t graph = capture("layer");
    for (int i = 0; i < 5; ++i) CUDA_OK(cudaGraphLaunch(graph, stream));
    CUDA_OK(cudaStreamSynchronize(stream));
  });
  // Without the nodes' ids, the two captures could not be told apart.
  const Table table = MustTabulate(trace, "captured_ranges");
  CHECK(ColumnOf(table, "Range at Capture") == std::vector<std::string>{"layer", "(no range)"});
  CHECK(ColumnOf(table, "Kernels") == std::vector<std::string>{"5", "5"});
}

TEST_CASE("a graph without GPU work is complete") {
  GPUPROF_SKIP_WITHOUT_GPU();
  AttachEarly();
  cudaStream_t stream = NewStream();
  const auto nothing = [] {};
  const auto host_function = [&] {
    CUDA_OK(cudaLaunchHostFunc(
        stream, [](void*) {}, nullptr));
  };
  for (cudaGraphExec_t graph : {Capture(stream, nothing), Capture(stream, host_function)}) {
    const Trace trace = ProfileThreeReplays(graph, stream);
    CheckComplete(trace);
    GPUPROF_CHECK(trace, Kernels().Count() == 0 && ApiCalls("cudaGraphLaunch").Count() == 3);
  }
}

#if CUDART_VERSION >= 13000

// A graph of the kernel "tiny", if asked, and then a conditional node. That node's body copies
// 4 KiB to the host, and runs the kernel "body".
struct ConditionalGraph {
  cudaGraphConditionalNodeType type = cudaGraphCondTypeWhile;
  bool entered = true;
  bool with_head = true;
  std::int64_t body_ns = 0;

  cudaStream_t stream = NewStream();
  char* device = static_cast<char*>(DeviceBytes(4096));
  void* host = PinnedBytes(4096);

  // A loop goes round ten times.
  [[nodiscard]] cudaGraphExec_t Build() const {
    cudaGraph_t graph = nullptr;
    CUDA_OK(cudaGraphCreate(&graph, 0));
    cudaGraphConditionalHandle handle = 0;
    CUDA_OK(cudaGraphConditionalHandleCreate(&handle, graph, entered ? 1 : 0,
                                             cudaGraphCondAssignDefault));
    cudaGraphNode_t head = nullptr;
    if (with_head) {
      cudaKernelNodeParams kernel{};
      kernel.func = const_cast<void*>(TinyAddress());
      kernel.gridDim = dim3(1);
      kernel.blockDim = dim3(1);
      CUDA_OK(cudaGraphAddKernelNode(&head, graph, nullptr, 0, &kernel));
    }
    cudaGraphNodeParams parameters{};
    parameters.type = cudaGraphNodeTypeConditional;
    parameters.conditional.handle = handle;
    parameters.conditional.type = type;
    parameters.conditional.size = 1;
    cudaGraphNode_t node = nullptr;
    CUDA_OK(cudaGraphAddNode(&node, graph, with_head ? &head : nullptr, nullptr, with_head ? 1 : 0,
                             &parameters));
    CUDA_OK(cudaStreamBeginCaptureToGraph(stream, parameters.conditional.phGraph_out[0], nullptr,
                                          nullptr, 0, cudaStreamCaptureModeGlobal));
    CUDA_OK(cudaMemcpyAsync(host, device, 4096, cudaMemcpyDeviceToHost, stream));
    Body(handle, reinterpret_cast<int*>(device), 10, body_ns, stream);
    CUDA_OK(cudaStreamEndCapture(stream, nullptr));
    return Instantiate(graph);
  }

  // As the body itself counted.
  [[nodiscard]] int BodyRuns() const { return ReadFromDevice(device); }
};

TEST_CASE("the body of a graph's loop or branch belongs to the replay") {
  GPUPROF_SKIP_WITHOUT_GPU();
  AttachEarly();
  ConditionalGraph graph;
  graph.type = GENERATE(cudaGraphCondTypeWhile, cudaGraphCondTypeIf);
  graph.with_head = GENERATE(true, false);
  CAPTURE(graph.type, graph.with_head);
  const Trace trace = ProfileThreeReplays(graph.Build(), graph.stream);
  const int runs = graph.type == cudaGraphCondTypeWhile ? 30 : 3;
  REQUIRE(graph.BodyRuns() == runs);
  GPUPROF_CHECK(trace, Kernels("body").Count() == runs);
  GPUPROF_CHECK(trace, Kernels("body").In("step").Count() == runs);
  GPUPROF_CHECK(trace, Copies().In("step").Count() == runs);
  CheckNotDenied(trace, Copies(kDeviceToHost).Bytes() == 4096 * runs);  // CUPTI gives no size.
  GPUPROF_CHECK(trace, Kernels("tiny").Count() == (graph.with_head ? 3 : 0));
  CheckNotDenied(trace, Kernels("body").Each("step").Count() == runs / 3);
}

TEST_CASE("a branch that is not taken is complete") {
  GPUPROF_SKIP_WITHOUT_GPU();
  AttachEarly();
  ConditionalGraph graph;
  graph.type = cudaGraphCondTypeIf;
  graph.entered = false;
  graph.with_head = GENERATE(true, false);
  const Trace trace = ProfileThreeReplays(graph.Build(), graph.stream);
  REQUIRE(graph.BodyRuns() == 0);
  CheckComplete(trace);
  GPUPROF_CHECK(trace, Kernels("body").Count() == 0);
}

TEST_CASE("Stop waits for a graph's loop, or says that it is pending") {
  GPUPROF_SKIP_WITHOUT_GPU();
  ConditionalGraph graph;
  graph.body_ns = 20000000;
  const Trace trace = Profile([&] { CUDA_OK(cudaGraphLaunch(graph.Build(), graph.stream)); });
  REQUIRE(graph.BodyRuns() == 10);
  CheckNotDenied(trace, Kernels("body").Count() == 10);
  CheckNotDenied(trace, Kernels().TotalTime() >= 199ms);
}

void CheckLoopFromBeforeAttach(bool with_head) {
  ConditionalGraph graph;
  graph.with_head = with_head;
  const Trace trace = ProfileThreeReplays(graph.Build(), graph.stream);
  REQUIRE(graph.BodyRuns() == 30);
  CheckNotDenied(trace, Kernels("body").Count() == 30);
  CheckNotDenied(trace, Copies().Count() == 30);
}

TEST_CASE("a loop that was built before CUPTI attached passes no upper bound") {
  GPUPROF_SKIP_WITHOUT_GPU();
  CheckLoopFromBeforeAttach(true);
}

TEST_CASE("a lone loop that was built before CUPTI attached passes no upper bound") {
  GPUPROF_SKIP_WITHOUT_GPU();
  CheckLoopFromBeforeAttach(false);
}

#endif

}  // namespace
}  // namespace gpuprof::testing
