// CUDA graphs: conditional bodies, nodes that look like others, and graphs without work.

#include <cstdint>
#include <utility>
#include <vector>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

using standin::Node;

Node CopyNode(std::uint64_t bytes) { return {Node::kTransfer, {}, {3, bytes}}; }

Node Loop(int iterations, std::vector<Node> body) {
  return {Node::kConditional, {}, {}, std::move(body), iterations};
}

Node Child(std::vector<Node> body) { return {Node::kChild, {}, {}, std::move(body)}; }

// So that CUPTI sees the graphs that are instantiated from here on.
void Attach() {
  Profile([] {});
}

Trace Replays(standin::Graph graph, int count) {
  return Profile([&] {
    for (int i = 0; i < count; ++i) {
      const Range range("replay");
      standin::SyncStream(nullptr, standin::LaunchGraph(graph));
    }
  });
}

void CheckLoops() {
  Attach();
  const Node loop = Loop(10, {KernelNode("body"), CopyNode(64)});
  for (const std::vector<Node>& nodes : {std::vector{KernelNode("first"), loop}, std::vector{loop},
                                         std::vector{Loop(2, {Loop(5, loop.body)})}}) {
    const Trace trace = Replays(standin::Instantiate(nodes), 3);
    GPUPROF_CHECK(trace, Kernels("body").Count() == 30 && Copies().Count() == 30);
    GPUPROF_CHECK(
        trace, Kernels("body").Each("replay").Count() == 10 && Copies().In("replay").Count() == 30);
    // CUPTI gives such copies no size.
    CHECK(Outcome(trace, Copies().Bytes() == 0) == "inconclusive");
  }
}

TEST_CASE("replayed work is tied to the ranges in which its node's original was made") {
  UseStandin();
  const Trace trace = Profile([] {
    constexpr std::uint64_t kCaptured = std::uint64_t{3} << 32 | 9;
    {
      const Range layer("layer");
      standin::MakeGraphNode(kCaptured);
    }
    const Range replay("replay");
    standin::MakeGraphNode(std::uint64_t{5} << 32 | 1, kCaptured);
    standin::Kernel kernel{"attend"};
    kernel.graph = 5;
    standin::Launch(kernel);
  });
  CHECK(At(MustTabulate(trace, "captured_ranges"), "layer", "Kernels") == "1");
}

TEST_CASE("a conditional body's work is in its replay's range") {
  UseStandin();
  CheckLoops();
}

TEST_CASE("on CUPTI 12.4, a conditional body's work is in its replay's range") {
  UseStandin(kCupti12_4);
  CheckLoops();
}

TEST_CASE("a Stop before a conditional body has run does not call the trace complete") {
  UseStandin();
  Attach();
  const standin::Graph graph =
      standin::Instantiate({KernelNode("first"), Loop(1, {KernelNode("body", 3'600'000'000'000)})});
  const standin::Stream stream = standin::CreateStream();
  for (const bool sync_another_stream : {false, true}) {
    const Trace trace = Profile([&] {
      standin::LaunchGraph(graph);
      if (sync_another_stream) standin::SyncStream(stream, 1'000'000);
    });
    CHECK_HAS(CoverageOf(trace).Of(Source::kKernels), "may still have been running at Stop");
    CHECK(Outcome(trace, Kernels().TotalTime() < 1s) == "inconclusive");
    CHECK(Outcome(trace, Kernels("body").Count() == 0) == "inconclusive");
  }
}

TEST_CASE("of graphs from before CUPTI attached, only those with conditional nodes are in doubt") {
  UseStandin();
  const standin::Graph loop =
      standin::Instantiate({KernelNode("first"), Loop(10, {KernelNode("body")})});
  const standin::Graph bare_loop = standin::Instantiate({Loop(10, {KernelNode("body")})});
  const standin::Graph plain = standin::Instantiate({KernelNode("first"), KernelNode("second")});
  const standin::Graph nested =
      standin::Instantiate({KernelNode("first"), Child({KernelNode("second")})});
  for (const standin::Graph graph : {loop, bare_loop})
    CHECK(Outcome(Replays(graph, 3), Kernels("body").Count() <= 29) == "inconclusive");
  for (const standin::Graph graph : {plain, nested}) {
    const Trace trace = Replays(graph, 3);
    CHECK_COMPLETE(trace);
    GPUPROF_CHECK(trace, Kernels().Each("replay").Count() == 2);
  }
}

TEST_CASE("a graph from before a Detach is one from before CUPTI attached") {
  UseStandin();
  Attach();
  const standin::Graph graph =
      standin::Instantiate({KernelNode("first"), Loop(10, {KernelNode("body")})});
  GPUPROF_CHECK(Replays(graph, 1), Kernels("body").Count() == 10);
  REQUIRE_OK(experimental::Detach());
  CHECK(Outcome(Replays(graph, 1), Kernels("body").Count() <= 9) == "inconclusive");
}

TEST_CASE("graph kernels with names like the driver's copies stay kernels") {
  UseStandin();
  const standin::Graph early =
      standin::Instantiate({KernelNode("memcpy_to_cache"), KernelNode("memset2d")});
  Attach();
  // Where the nodes are known, even the driver's very names do.
  const standin::Graph seen =
      standin::Instantiate({KernelNode("memcpy128"), KernelNode("memset32")});
  const standin::Graph loop =
      standin::Instantiate({Loop(1, {KernelNode("memcpy_to_cache"), KernelNode("memset32")})});
  for (const standin::Graph graph : {early, seen, loop}) {
    GPUPROF_CHECK(Replays(graph, 3),
                  Kernels().Count() == 6 && Copies().Count() == 0 && Memsets().Count() == 0);
  }
}

void CheckIdleGraphs() {
  Attach();
  const standin::Graph disabled = standin::Instantiate({KernelNode("off")});
  standin::EnableNode(disabled, 0, false);
  for (const standin::Graph graph :
       {standin::Instantiate({}), standin::Instantiate({{Node::kHost}}),
        standin::Instantiate({Loop(0, {KernelNode("never")})}), disabled}) {
    const Trace trace = Replays(graph, 2);
    CHECK_COMPLETE(trace);
    GPUPROF_CHECK(trace, Kernels().Count() == 0);
  }
  for (const standin::Transfer& nothing :
       {standin::Transfer{1, 0}, {0, 0, "cudaMemset"}, {1, 0, "cuMemcpyAsync"}}) {
    CAPTURE(nothing.call);
    CHECK_COMPLETE(Profile([&] { standin::Submit(nothing); }));
  }
}

TEST_CASE("graphs without GPU work and copies of nothing are no loss") {
  UseStandin();
  CheckIdleGraphs();
}

TEST_CASE("on CUPTI 12.4, graphs without GPU work and copies of nothing are no loss") {
  UseStandin(kCupti12_4);
  CheckIdleGraphs();
}

TEST_CASE("a graph whose kernels leave no record is loss") {
  UseStandin();
  Attach();
  const standin::Graph graph = standin::Instantiate({KernelNode("lost")});
  standin::LoseKernels(true);
  CHECK(Outcome(Replays(graph, 1), Kernels().Count() == 0) == "inconclusive");
}

TEST_CASE("after an update, a graph's memsets and device copies have no size") {
  UseStandin();
  Attach();
  constexpr int kOnDevice = 8;
  const std::vector<Node> nodes = {{Node::kTransfer, {}, {0, 64}},
                                   {Node::kTransfer, {}, {kOnDevice, 128}},
                                   {Node::kTransfer, {}, {1, 256}}};
  const standin::Graph graph = standin::Instantiate(nodes);
  GPUPROF_CHECK(Replays(graph, 1), Memsets().Bytes() == 64 && Copies().Bytes() == 384);
  standin::UpdateGraph(graph, nodes);
  const Trace trace = Replays(graph, 1);
  CHECK_HAS(CoverageOf(trace).Of(Source::kMemsets), "a graph that was updated");
  CHECK(Outcome(trace, Memsets().Bytes() == 64) == "inconclusive");
  CHECK(Outcome(trace, Copies().Bytes() == 384) == "inconclusive");
  GPUPROF_CHECK(trace, Copies().Count() == 2 && Copies(kHostToDevice).Bytes() == 256);
}

TEST_CASE("a body between two replays is of neither for sure, if the graph has branches") {
  UseStandin();
  Attach();
  const auto outcome = [](std::size_t dependents) {
    Node first = KernelNode("first", 1'000'000);
    first.dependents = dependents;
    const standin::Graph graph = standin::Instantiate({first, Loop(1, {KernelNode("body")})});
    const Trace trace = Profile([&] {
      constexpr std::int64_t kQueuedNs = 200'000'000;
      {
        const Range range("earlier");
        standin::LaunchGraph(graph, nullptr, kQueuedNs);
      }
      standin::SyncStream(nullptr,
                          2 * kQueuedNs + standin::LaunchGraph(graph, nullptr, 2 * kQueuedNs));
    });
    return Outcome(trace, Kernels("body").In("earlier").Count() == 1);
  };
  CHECK(outcome(1) == "passed");
  CHECK(outcome(2) == "inconclusive");
}

TEST_CASE("work without times in a graph from before the attach may never have run") {
  UseStandin();
  const standin::Graph graph = standin::Instantiate({KernelNode("skipped", 3'600'000'000'000)});
  const Trace trace =
      Profile([&] { standin::LaunchGraph(graph, nullptr, 0, true); }, Options().SetDeadline(300ms));
  CHECK_HAS(CoverageOf(trace).Of(Source::kKernels), "a branch that was not taken");
  CHECK(Outcome(trace, Kernels().Count() == 0) == "inconclusive");
}

TEST_CASE("a copy or memset of no bytes is no wait") {
  UseStandin();
  const Trace trace = Profile([] {
    standin::Submit({1, 0});
    standin::Submit({0, 0, "cudaMemset"});
    standin::Submit({1, 0, "cuMemcpyAsync"});
  });
  GPUPROF_CHECK(trace, Syncs().Count() == 0);
}

TEST_CASE("without API calls, memory nodes and conditional nodes are still stated gaps") {
  UseStandin();
  Attach();
  const auto coverage_of = [](const std::vector<Node>& nodes) {
    const standin::Graph graph = standin::Instantiate(nodes);
    return CoverageOf(
        Profile([&] { standin::LaunchGraph(graph); }, Options().SetApiTracing(ApiTracing::kOff)));
  };
  CHECK_HAS(coverage_of({{Node::kMemory}, KernelNode("user")}).Of(Source::kAllocations),
            "A graph with memory nodes ran");
  CHECK_HAS(coverage_of({Loop(1, {KernelNode("body")})}).Of(Source::kKernels),
            "only API calls can show that it had ended");
  CHECK(coverage_of({KernelNode("plain")}).Of(Source::kKernels).state == CoverageState::kComplete);
}

TEST_CASE("a graph's memory nodes are a stated gap where it runs") {
  UseStandin();
  Attach();
  const standin::Graph graph = standin::Instantiate({Child({{Node::kMemory}}), KernelNode("user")});
  const Trace trace = Replays(graph, 2);
  CHECK_HAS(CoverageOf(trace).Of(Source::kAllocations), "A graph with memory nodes ran");
  CHECK(Outcome(trace, Allocations().PeakMemory() <= 1_MiB) == "inconclusive");
  GPUPROF_CHECK(trace, Kernels().Count() == 2);
  standin::LaunchGraph(graph);
  CHECK_COMPLETE(Profile([] { Launch(1); }));
}

TEST_CASE("a lone loop that was launched before Start is not counted as the Session's for sure") {
  UseStandin();
  Attach();
  const standin::Graph graph = standin::Instantiate({Loop(3, {KernelNode("body")})});
  const std::int64_t delay_ns = 500'000'000;
  standin::LaunchGraph(graph, nullptr, delay_ns);
  const Trace trace = Profile([&] { standin::SyncDevice(2 * delay_ns); });
  CHECK(Outcome(trace, Kernels().Count() == 0) != "failed");
}

}  // namespace
}  // namespace gpuprof::testing
