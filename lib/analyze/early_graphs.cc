// In a graph that was instantiated before CUPTI attached, the work inside a conditional node has
// one record for each launch, however often it ran. Its signs are a hole in the node numbers, which
// the conditional node leaves, and then nodes on a stream of their own.

#include <algorithm>
#include <map>
#include <set>

#include "lib/analyze/assemble.h"
#include "lib/analyze/call_finder.h"
#include "lib/analyze/graph_runs.h"
#include "lib/analyze/stretches.h"

namespace gpuprof::impl {
namespace {

struct SuspectGraph {
  std::map<std::uint32_t, std::uint32_t> streams;  // by node number, in one launch
  std::uint32_t launch_id = 0;                     // of that one
  Shape launch;                                    // likewise, or blank where calls were not traced
  bool has_call = false;
  std::set<WindowInfo*> windows;
  bool untimed = false;
};

// The streams that the program itself is seen to use.
struct ProgramStreams {
  std::set<std::uint32_t> synchronized, worked_on;

  ProgramStreams(const Model& model, const Process& process) {
    for (const Event& sync : process.syncs) synchronized.insert(model.ShapeOf(sync).stream);
    synchronized.erase(0);
    for (const Kind kind : kGpuKinds) {
      for (const Event& work : process.Of(kind)) {
        if (model.ShapeOf(work).graph_node == 0) worked_on.insert(model.ShapeOf(work).stream);
      }
    }
  }
};

class EarlyGraphs {
 public:
  EarlyGraphs(const Model& model, Process& process)
      : model_(model), process_(process), stretches_(process.windows) {}

  void Check() {
    if (!AnySuspectLaunch() && !AnyStretchLacksCalls()) return;
    for (const Kind kind : kGpuKinds) Gather(kind);
    const ProgramStreams program(model_, process_);
    for (const auto& [id, graph] : graphs_) {
      const bool flagged = IsFlagged(graph.launch);
      // Without the flag, a graph is cleared if the trace shows as many being made as being run.
      if (graph.has_call && !flagged && instantiations_ >= graphs_.size()) continue;
      if (with_true_bodies_.count(id) == 0 && HasBody(graph, program)) Report(graph);
    }
  }

 private:
  static bool IsFlagged(const Shape& launch) {
    return (launch.flags & kGraphFromBeforeAttach) != 0;
  }
  [[nodiscard]] bool IsSuspect(const Event& call) const {
    return model_.Does(call, kLaunchesGraph) &&
           (IsFlagged(model_.ShapeOf(call)) || LacksCallFacts(process_, model_.ShapeOf(call)));
  }

  bool AnySuspectLaunch() {
    bool any = false;
    for (const Event& call : process_.calls) {
      instantiations_ += model_.Does(call, kInstantiatesGraph) ? 1U : 0U;
      any = any || IsSuspect(call);
    }
    return any;
  }

  [[nodiscard]] bool AnyStretchLacksCalls() const {
    return std::any_of(stretches_.all().begin(), stretches_.all().end(),
                       [](const Stretch& stretch) { return !stretch.has_calls; });
  }

  // The window of graph work that may be from before the attach, or null. Without calls, nothing
  // says that it is not.
  [[nodiscard]] WindowInfo* WindowIfSuspect(const Event& work, const Event* call) const {
    if (call != nullptr)
      return IsSuspect(*call) && stretches_.Hold(*call) ? stretches_.Near(call->midpoint()).window
                                                        : nullptr;
    const Stretch& stretch = stretches_.Near(work.start);
    return stretch.has_calls ? nullptr : stretch.window;
  }

  void Gather(Kind kind) {
    CallFinder calls(process_.calls);
    std::uint32_t known = 0;  // a replay, whose other nodes have nothing to add
    for (const Event& work : process_.Of(kind)) {
      if (known != 0 && work.correlation == known && work.timed()) continue;
      const Shape& shape = model_.ShapeOf(work);
      if (shape.graph_node == 0) continue;
      if (work.correlation == 0) with_true_bodies_.insert(GraphOf(shape));
      const Event* call = calls.Find(work.correlation);
      WindowInfo* window = WindowIfSuspect(work, call);
      if (window == nullptr) continue;
      SuspectGraph& graph = graphs_[GraphOf(shape)];
      if (graph.streams.empty()) {
        graph.launch_id = work.correlation;
        graph.has_call = call != nullptr;
        if (call != nullptr) graph.launch = model_.ShapeOf(*call);
      }
      if (graph.launch_id == work.correlation) {
        graph.streams[NodeNumberOf(shape)] = shape.stream;
      } else {
        known = work.correlation;
      }
      graph.windows.insert(window);
      graph.untimed = graph.untimed || !work.timed();
    }
  }

  // Whether CUDA made this stream for the graph.
  [[nodiscard]] bool IsInternal(std::uint32_t stream, const SuspectGraph& graph,
                                const ProgramStreams& program) const {
    const std::uint32_t launch_stream = graph.launch.stream;
    if (launch_stream != 0) return stream != launch_stream;
    const auto [first_node, first_stream] = *graph.streams.begin();
    if (first_node == 0 || stream != first_stream) return stream != first_stream;
    if (program.synchronized.count(stream) != 0 || program.worked_on.count(stream) != 0)
      return false;
    // Nothing vouches for it. That counts if the program waits for another, or CUPTI had just
    // attached.
    return !program.synchronized.empty() || !process_.windows.front().shared_begin;
  }

  // Host, event, memory and child nodes leave holes too, and parallel branches have streams of
  // their own. But a body's nodes are numbered after all those of its graph, so they come last,
  // unless a child graph, with a hole of its own, follows them.
  [[nodiscard]] bool HasBody(const SuspectGraph& graph, const ProgramStreams& program) const {
    std::map<std::uint32_t, std::uint32_t> holes_before;  // by stream, before its first node
    std::uint32_t nodes = 0;
    for (const auto& [number, stream] : graph.streams)
      holes_before.try_emplace(stream, number - nodes++);
    const std::uint32_t last_stream = graph.streams.rbegin()->second;
    return std::any_of(holes_before.begin(), holes_before.end(), [&](const auto& entry) {
      const auto [stream, holes] = entry;
      return holes >= (stream == last_stream ? 1U : 2U) && IsInternal(stream, graph, program);
    });
  }

  static void Report(const SuspectGraph& graph) {
    for (WindowInfo* window : graph.windows) {
      // A body that never ran has its record too, without times.
      window->Add({kGpuWork & window->sources, CoverageState::kPartial,
                   "A graph that was instantiated before gpuprof started seems to have conditional "
                   "nodes. CUPTI reports their work once for each launch, however often it ran.",
                   "Start gpuprof once before the graph is instantiated.", 0,
                   graph.untimed ? Gap::Effect::kUnsure : Gap::Effect::kMissing});
    }
  }

  const Model& model_;
  Process& process_;
  const Stretches stretches_;
  std::map<std::uint32_t, SuspectGraph> graphs_;  // by id
  std::set<std::uint32_t> with_true_bodies_;      // graphs whose bodies CUPTI traces in full
  std::size_t instantiations_ = 0;
};

}  // namespace

void CheckEarlyGraphs(const Model& model, Process& process) { EarlyGraphs(model, process).Check(); }

}  // namespace gpuprof::impl
