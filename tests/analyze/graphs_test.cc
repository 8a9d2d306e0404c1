// The work inside a graph's conditional nodes.

#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

using impl::Kind;

class Graphs : public Synthetic {
 public:
  // Launches a graph inside a range of its own, and returns the launch's id.
  std::uint64_t Launch(const std::string& range, std::int64_t at, std::uint32_t flags = 0,
                       std::uint32_t stream = 0) {
    Range(range, at - 5, at + 15);
    Entry& call = Call("cudaGraphLaunch_v10000", at);
    call.shape.flags = flags;
    call.shape.stream = stream;
    return call.row.id;
  }
  // A kernel of 10 ns. One in a body has the id 0.
  void Node(const std::string& name, std::uint64_t id, std::uint32_t number, std::int64_t start,
            std::uint32_t stream = 13, std::uint64_t graph = 3) {
    entries.push_back({Kind::kKernel, {}, {kOrigin + start, kOrigin + start + 10, id}, name});
    entries.back().shape.graph_node = graph << 32 | number;
    entries.back().shape.stream = stream;
  }
  void Body(std::int64_t start, std::uint64_t graph = 3) { Node("body", 0, 2, start, 15, graph); }
  void SyncStream(std::uint32_t stream, std::int64_t at) {
    const impl::Row row = Call("cudaStreamSynchronize_v3020", at).row;
    entries.push_back({Kind::kSync, {}, row, ""});
    entries.back().shape.type = impl::kStreamSync;
    entries.back().shape.stream = stream;
  }
};

Trace RealGraphTrace(const std::string& name) {
  return MustLoad(GPUPROF_TEST_DATA "/v1/" + name + ".gpuprof");
}

// Each program replays, three times and without waiting in between, a loop of ten copies and
// kernels.
TEST_CASE("a real loop's work belongs to the launches that ran it") {
  GPUPROF_CHECK(RealGraphTrace("graph_loop"), Kernels("body").Each("step").Count() == 10 &&
                                                  Kernels().Count() == 33 &&
                                                  Copies().In("step").Count() == 30);
  CHECK_HAS(CoverageOf(RealGraphTrace("graph_loop")).Of(Source::kCopies),
            "in a graph's conditional nodes");
  const Trace bare = RealGraphTrace("graph_loop_alone");
  GPUPROF_CHECK(bare, Kernels().Count() == 30 && Kernels().In("step").Count() == 30);
  CHECK(Outcome(bare, Kernels().Each("step").Count() == 10) == "inconclusive");
}

TEST_CASE("a real loop from before gpuprof started is partial, and plain graphs are complete") {
  for (const char* name : {"early_graph_loop", "early_graph_loop_alone"}) {
    CHECK(Outcome(RealGraphTrace(name), Kernels("body").Count() <= 3) == "inconclusive");
    CHECK_HAS(CoverageOf(RealGraphTrace(name)).Of(Source::kKernels), "once for each launch");
  }
  CHECK(Outcome(RealGraphTrace("early_graph_false_if"), Kernels("body").Count() >= 1) ==
        "inconclusive");
  GPUPROF_CHECK(RealGraphTrace("early_graph_children"), Kernels().Count() == 12);
}

TEST_CASE(
    "a hole and a stream of its own are suspect only in a graph from before gpuprof started") {
  Graphs t;
  const bool early = GENERATE(false, true);
  const std::uint64_t id = t.Launch("step", 100, early ? impl::kGraphFromBeforeAttach : 0U, 13);
  t.Node("head", id, 0, 200);
  t.Node("branch", id, 2, 300, 15);
  CHECK(StateOf(t.Build(), Source::kKernels) == (early ? "partial" : "complete"));
  t.Node("join", id, 3, 400);
  CHECK(StateOf(t.Build(), Source::kKernels) == "complete");
}

TEST_CASE("without API calls, a loop from before the attach is still partial") {
  Graphs t;
  t.window.sources &= ~impl::kCallSources;
  t.Node("head", 7, 0, 100);
  SECTION("but not a plain graph") {
    t.Node("tail", 7, 1, 200);
    GPUPROF_CHECK(t.Build(), Kernels().Count() == 2);
  }
  SECTION("or a loop that CUPTI saw made") {
    t.Body(200);
    GPUPROF_CHECK(t.Build(), Kernels().Count() == 2);
  }
  SECTION("as its body has the launch's id") {
    t.Node("body", 7, 2, 200, 15);
    CHECK(Outcome(t.Build(), Kernels().Count() == 2) == "inconclusive");
  }
}

TEST_CASE("queued replays of two graphs each get their own bodies") {
  Graphs t;
  t.Node("head", t.Launch("a", 100), 0, 1000);
  t.Node("head", t.Launch("other", 150), 0, 1050, 14, 4);
  t.Node("head", t.Launch("b", 200), 0, 2000);
  for (const std::int64_t start : {1100, 1200, 2100}) t.Body(start);
  for (const std::int64_t start : {1150, 2150, 2250, 2350}) t.Body(start, 4);
  GPUPROF_CHECK(t.Build(), Kernels("body").In("a").Count() == 2 &&
                               Kernels("body").In("b").Count() == 1 &&
                               Kernels("body").In("other").Count() == 4);
}

TEST_CASE("a body that runs ahead of its graph's other nodes belongs to the launch after it") {
  Graphs t;
  t.Node("tail", t.Launch("a", 100), 1, 1000);
  t.Node("tail", t.Launch("b", 200), 1, 2000);
  t.Body(1500);
  t.Body(1600);
  CHECK(Outcome(t.Build(), Kernels("body").In("a").Count() == 2) == "inconclusive");
  CHECK(Outcome(t.Build(), Kernels("body").In("b").Count() == 0) == "inconclusive");
  t.Body(900);  // shows which comes first
  GPUPROF_CHECK(t.Build(),
                Kernels("body").In("a").Count() == 1 && Kernels("body").In("b").Count() == 2);
}

TEST_CASE("replays of a graph that is all body are told apart only by a wait between them") {
  Graphs t;
  t.Range("epoch", 0, 5000);
  t.Launch("a", 100, 0, 13);
  t.Body(200);
  const std::uint32_t waited = GENERATE(13U, 14U);
  t.SyncStream(waited, 500);
  t.Launch("b", 1000, 0, 13);
  t.Body(1200);
  const Trace trace = t.Build();
  GPUPROF_CHECK(trace, Kernels().In("epoch").Count() == 2 && Kernels().In("a").Count() >= 1);
  CHECK(Outcome(trace, Kernels().In("b").Count() == 1) ==
        (waited == 13 ? "passed" : "inconclusive"));
  CHECK(Outcome(trace, Kernels().In("a").Count() == 2) ==
        (waited == 13 ? "failed" : "inconclusive"));
}

TEST_CASE("a body that hundreds of launches fit is in the range that they all share") {
  Graphs t;
  t.Range("epoch", 0, 50000);
  for (int i = 0; i < 300; ++i) t.Call("cudaGraphLaunch_v10000", 100 + 20 * i);
  t.Body(20000);
  GPUPROF_CHECK(t.Build(), Kernels().In("epoch").Count() == 1);
  t.Launch("last", 10000);
  CHECK(Outcome(t.Build(), Kernels().In("last").Count() == 0) == "inconclusive");
}

TEST_CASE("a body follows its launch across a window's edges") {
  Graphs t;
  t.window.begin_ns = Synthetic::kOrigin + 1000;
  t.window.end_ns = Synthetic::kOrigin + 9000;
  t.window.shared_begin = t.window.shared_end = true;
  t.Node("head", t.Launch("before", 500), 0, 600);
  t.Node("head", t.Launch("inside", 2000), 0, 3000);
  t.Node("head", t.Launch("after", 9100), 0, 9800);
  for (const std::int64_t start : {700, 1500, 2500, 3500, 9500, 9900}) t.Body(start);
  GPUPROF_CHECK(t.Build(),
                Kernels("body").Count() == 2 && Kernels("body").In("inside").Count() == 2);
}

TEST_CASE("a body that may be of a launch from before the window leaves no bound") {
  Graphs t;
  t.window.begin_ns = Synthetic::kOrigin + 10000000;
  t.window.shared_begin = true;
  t.Body(500);  // a warm-up, which was over by Start
  t.Launch("inside", 20000000);
  t.Body(20001000);
  GPUPROF_CHECK(t.Build(), Kernels().Count() == 1);
  t.Body(15000000);
  CHECK(Outcome(t.Build(), Kernels().Count() >= 1) == "inconclusive");
  CHECK(Outcome(t.Build(), Kernels().Count() <= 1) == "inconclusive");
}

TEST_CASE("a graph that was instantiated in the window has no launch from before it") {
  const auto [maker, outcome] = GENERATE(table<std::string, std::string>(
      {{"cudaGraphInstantiate_v12000", "passed"}, {"cudaGraphExecUpdate_v10020", "inconclusive"}}));
  Graphs t;
  t.window.begin_ns = Synthetic::kOrigin + 1000;
  t.window.shared_begin = true;
  t.Kernel("earlier", 100, 200, 1500);
  const std::int64_t made = t.Call(maker, 2000).row.start + 1;
  t.entries.push_back({Kind::kGraphNode, {}, {made, made, 0, std::uint64_t{3} << 32}, ""});
  t.entries.back().shape.thread = 1;
  const std::uint64_t id = t.Launch("inside", 3000);
  t.Body(4000);
  CHECK(Outcome(t.Build(), Kernels().Count() == 1) == outcome);
  t.Node("outer", id, 0, 4100);
  CHECK(Outcome(t.Build(), Kernels().Count() == 2) == outcome);
}

TEST_CASE("a conditional graph is pending until a wait, or work behind it, shows that it ended") {
  Graphs t;
  t.Node("head", t.Launch("step", 100, impl::kOutlastsStop, 13), 0, 200);
  t.SyncStream(14, 300);
  t.Kernel("elsewhere", 400, 420, 430);
  CHECK(Outcome(t.Build(), Kernels("body").Count() == 0) == "inconclusive");
  SECTION("its stream") { t.SyncStream(13, 500); }
  SECTION("the device") { t.Call("cudaDeviceSynchronize_v3020", 500); }
  SECTION("later work") { t.Kernel("behind", 500, 520, 530).shape.stream = 13; }
  SECTION("an event") {
    t.Call("cudaEventRecord_v3020", 500).shape.stream = 13;
    t.Call("cudaEventSynchronize_v3020", 600);
  }
  GPUPROF_CHECK(t.Build(), Kernels("body").Count() == 0);
}

TEST_CASE("another thread's wait for an event ends a conditional graph, unless its body runs on") {
  Graphs t;
  t.Node("head", t.Launch("step", 100, impl::kOutlastsStop, 13), 0, 200);
  t.Body(300);
  t.Call("cuEventSynchronize", 600, 2);
  CHECK(StateOf(t.Build(), Source::kKernels) == "partial");
  t.Call("cuEventRecord", 150).shape.stream = 13;
  CHECK(StateOf(t.Build(), Source::kKernels) == "complete");
  t.Body(700);
  CHECK(StateOf(t.Build(), Source::kKernels) == "partial");
}

TEST_CASE("a real loop that Stop did not wait for is partial") {
  CHECK_HAS(CoverageOf(RealGraphTrace("graph_loop_unsynced")).Of(Source::kKernels),
            "may still have been running");
}

}  // namespace
}  // namespace gpuprof::testing
