#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

constexpr std::uint64_t NodeOfGraph(std::uint64_t graph, std::uint64_t index) {
  return graph << 32 | index;
}

void NoteNode(Synthetic& t, std::int64_t at, std::uint64_t id, std::uint64_t original = 0) {
  impl::Shape shape;
  shape.thread = 1;
  const std::int64_t time = Synthetic::kOrigin + at;
  t.entries.push_back({impl::Kind::kGraphNode, shape, {time, time, 0, id, original}, ""});
}

// From `at`: captures a copy in `range` and a kernel in `range` > "attention", and instantiates.
void CaptureLayer(Synthetic& t, const std::string& range, std::int64_t at) {
  t.Call("cudaStreamBeginCapture_v10000", at);
  t.Range(range, at + 50, at + 400);
  t.Call("cudaMemcpyAsync_v3020", at + 100);
  t.Range("attention", at + 150, at + 300);
  t.Call("cudaLaunchKernel_v7000", at + 200);
  t.Call("cudaStreamEndCapture_v10000", at + 500);
  t.Call("cudaGraphInstantiate_v12000", at + 600);
}

// Its copy moves 4,096 bytes in 10 ns, and its kernel takes 100.
void ReplayLayer(Synthetic& t, std::uint64_t graph, std::int64_t at) {
  t.Range("replay", at - 5, at + 20);
  Synthetic::Entry& copy = t.Copy(1, 4096, at, at + 100, at + 110, "cudaGraphLaunch_v10000");
  copy.shape.graph_node = NodeOfGraph(graph, 0);
  const std::uint64_t launch = copy.row.id;
  t.Kernel("attend", at, at + 200, at + 300).shape.graph_node = NodeOfGraph(graph, 1);
  t.LoseCall();
  t.entries.back().row.id = launch;
}

TEST_CASE("captured_ranges follows a node's clones back to the ranges at its capture") {
  Synthetic t;
  CaptureLayer(t, "layer", 1000);
  NoteNode(t, 1105, NodeOfGraph(1, 0));
  NoteNode(t, 1205, NodeOfGraph(1, 1));
  t.Range("clone", 1520, 1580);
  for (const std::uint64_t index : {0, 1}) {
    NoteNode(t, 1530, NodeOfGraph(2, index));
    NoteNode(t, 1540, NodeOfGraph(2, index), NodeOfGraph(1, index));
    NoteNode(t, 1605, NodeOfGraph(3, index), NodeOfGraph(2, index));
    // A clone of a node that was made before the recording.
    NoteNode(t, 1550, NodeOfGraph(9, index));
    NoteNode(t, 1560, NodeOfGraph(9, index), NodeOfGraph(8, index));
  }
  for (const std::int64_t at : {2000, 3000, 4000}) ReplayLayer(t, 3, at);
  ReplayLayer(t, 9, 5000);
  const Table table = MustTabulate(t.Build(), "captured_ranges");
  CHECK(ColumnOf(table, "Range at Capture") ==
        std::vector<std::string>{"layer", "layer > attention", "(capture unknown)"});
  CHECK(ColumnOf(table, "Summed GPU Time (ns)") == std::vector<std::string>{"330", "300", "110"});
  CHECK(At(table, "layer", "Bytes (B)") == "12288");
  CHECK(At(table, "layer", "Nodes") == "2");
  CHECK(At(MustTabulate(t.Build(), "captured_ranges", Filter().In("replay").Skip(1)), "layer",
           "Kernels") == "2");
}

TEST_CASE("captured_ranges pairs graphs by their form where ids are missing, but never guesses") {
  Synthetic t;
  CaptureLayer(t, "first", 1000);
  CaptureLayer(t, "second", 2000);
  ReplayLayer(t, 5, 3000);
  ReplayLayer(t, 5, 4000);
  CHECK(ColumnOf(MustTabulate(t.Build(), "captured_ranges"), "Range at Capture") ==
        std::vector<std::string>{"(capture unknown)"});
  ReplayLayer(t, 2, 5000);
  const Table table = MustTabulate(t.Build(), "captured_ranges");
  CHECK(At(table, "first > attention", "Kernels") == "1");
  CHECK(At(table, "second > attention", "Kernels") == "2");
  CHECK_HAS(table, "lacks the ids");
}

}  // namespace
}  // namespace gpuprof::testing
