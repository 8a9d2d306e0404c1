// Finds the launch of the work inside a graph's conditional nodes, which has no correlation id.
//
// CUDA runs the launches of one graph one after another. So the nodes outside the body, which do
// bear their launch's id, divide time among the launches. A graph without any has only its calls,
// and the waits for them, to go by.

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "lib/analyze/assemble.h"
#include "lib/analyze/call_finder.h"
#include "lib/analyze/graph_runs.h"
#include "lib/analyze/stream_order.h"
#include "lib/analyze/stretches.h"

namespace gpuprof::impl {
namespace {

using Candidates = UnsureLaunches::Candidates;

// How far before its launch the GPU's clock is taken to stamp work, if nothing else explains it.
constexpr std::int64_t kMaxBodySkewNs = 1000000;

struct Launch {
  std::uint32_t id = 0;
  std::int64_t issued = 0;         // 0 if its call is missing
  std::int64_t over = kEndOfTime;  // by when it is known to have ended
  GraphRun run;
  bool branches =
      false;  // its body may race its outer nodes, and so lead one time and trail the next
};

// Some launches in the order in which they ran, and where UnsureLaunches lists them.
struct Series {
  std::vector<Launch> launches;
  std::uint32_t offset = 0;

  [[nodiscard]] Candidates From(std::size_t first, std::size_t end, bool unseen = false) const {
    return {offset + static_cast<std::uint32_t>(first), offset + static_cast<std::uint32_t>(end),
            unseen};
  }
  [[nodiscard]] Candidates Only(std::size_t index, bool unseen = false) const {
    return From(index, index + 1, unseen);
  }
};

struct Graph {
  Series series;  // its launches that have records outside the body
  std::vector<Event*> bodies;
  // Body nodes that were seen to run before their launch's first outer node, and after it.
  std::set<std::uint32_t> leading, trailing;
  std::set<const Stretch*> running_at_begin;  // by a launch from before that stretch
  std::int64_t instantiated_ns = 0;           // 0 if the trace does not show it

  [[nodiscard]] bool MayPredate(const Stretch& stretch) const {
    return instantiated_ns == 0 || instantiated_ns < stretch.begin;
  }
};

// A graph is dated by a node that was made during an instantiation. One that was made at any other
// time may be from an update of an old graph.
void DateGraphs(const Model& model, const Process& process,
                std::map<std::uint32_t, Graph>& graphs) {
  using ThreadAndStart = std::pair<std::uint32_t, std::int64_t>;
  std::map<ThreadAndStart, std::int64_t> instantiation_ends;
  for (const Event& call : process.calls) {
    if (call.timed() && model.Does(call, kInstantiatesGraph))
      instantiation_ends[{model.ShapeOf(call).thread, call.start}] = call.end;
  }
  for (const MemoryEvent& node : process.Of<MemoryEvent>(Kind::kGraphNode)) {
    const auto graph = graphs.find(GraphOfNode(node.address));
    const std::uint32_t thread = model.ShapeOf(node).thread;
    const auto later = instantiation_ends.upper_bound({thread, node.start});
    if (graph == graphs.end() || later == instantiation_ends.begin()) continue;
    const auto& [call, end] = *std::prev(later);
    if (call.first == thread && node.start <= end) graph->second.instantiated_ns = call.second;
  }
}

class Linker {
 public:
  Linker(const Model& model, Process& process, std::map<std::uint32_t, Graph> graphs)
      : model_(model),
        process_(process),
        stretches_(process.windows),
        order_(model, process),
        graphs_(std::move(graphs)) {
    const std::map<std::uint32_t, GraphRun> runs = GraphRunsOf(model, process);
    ListLaunchesWithRecords(runs);
    const bool any_bare = std::any_of(graphs_.begin(), graphs_.end(), [](const auto& graph) {
      return graph.second.series.launches.empty();
    });
    if (!any_bare) return;
    ListBareLaunches(runs);
    FindBusyBegins();
  }

  void Run() {
    for (auto& [id, graph] : graphs_) {
      // Twice, since the launches that are plain to see teach where each body node lies in its
      // graph.
      for (const Event* body : graph.bodies) std::ignore = Judge(graph, *body);
      for (Event* body : graph.bodies) Link(*body, Judge(graph, *body));
    }
  }

 private:
  [[nodiscard]] Launch LaunchOf(std::uint32_t id, const Event* call, const GraphRun& run) const {
    if (call == nullptr || !call->timed()) return {id, 0, kEndOfTime, run};
    std::uint32_t stream = model_.ShapeOf(*call).stream;
    if (stream == 0 && run.first != nullptr) stream = run.first->stream;
    return {id, call->start, order_.Proof(*call, stream).over, run,
            (model_.ShapeOf(*call).flags & kGraphHasBranches) != 0};
  }

  void Publish(Series& series) {
    std::vector<std::uint32_t>& ids = process_.unsure_launches.ids;
    series.offset = static_cast<std::uint32_t>(ids.size());
    for (const Launch& launch : series.launches) ids.push_back(launch.id);
  }

  void ListLaunchesWithRecords(const std::map<std::uint32_t, GraphRun>& runs) {
    CallFinder calls(process_.calls);
    for (const auto& [id, run] : runs) {
      const Event* call = calls.Find(id);
      if (call != nullptr) skew_ = std::max(skew_, call->start - run.first_start);
      const auto graph = graphs_.find(GraphOf(*run.first));
      if (graph != graphs_.end()) graph->second.series.launches.push_back(LaunchOf(id, call, run));
    }
    for (auto& [id, graph] : graphs_) {
      std::vector<Launch>& launches = graph.series.launches;
      std::stable_sort(launches.begin(), launches.end(), [](const Launch& a, const Launch& b) {
        return a.run.first_start < b.run.first_start;
      });
      Publish(graph.series);
    }
  }

  // A call does not name its graph, so all graphs without outer nodes share these. If every launch
  // has records, the body is filed under another graph's id, and any launch may have run it.
  void ListBareLaunches(const std::map<std::uint32_t, GraphRun>& runs) {
    std::vector<Launch> with_records;
    std::set<std::uint32_t> threads;
    std::uint32_t previous = 0;
    for (const Event& call : process_.calls) {
      const bool nested = std::exchange(previous, call.correlation) == call.correlation;
      const Shape& shape = model_.ShapeOf(call);
      if (nested || !model_.Does(call, kLaunchesGraph) || shape.result != 0) continue;
      threads.insert(shape.thread);
      std::vector<Launch>& list = runs.count(call.correlation) == 0 ? bare_.launches : with_records;
      list.push_back(LaunchOf(call.correlation, &call, {}));
    }
    several_threads_ = threads.size() > 1;
    if (bare_.launches.empty()) bare_.launches = std::move(with_records);
    std::stable_sort(bare_.launches.begin(), bare_.launches.end(),
                     [](const Launch& a, const Launch& b) { return a.issued < b.issued; });
    // From here on, a launch is over only once all those before it are too.
    std::int64_t over = 0;
    for (Launch& launch : bare_.launches) {
      over = std::max(over, launch.over);
      launch.over = over;
    }
    Publish(bare_);
  }

  // Where work from before a stretch still ran in it, a launch from before may be queued too.
  void FindBusyBegins() {
    for (const Kind kind : kGpuKinds) {
      CallFinder calls(process_.calls);
      for (const Event& work : process_.Of(kind)) {
        if (work.correlation == 0 || !work.timed()) continue;
        const Stretch& stretch = stretches_.Near(work.end);
        if (!stretch.shared_begin || work.end < stretch.begin) continue;
        const Event* call = calls.Find(work.correlation);
        const Event* clue = call != nullptr ? call : calls.before();
        if (clue == nullptr || clue->midpoint() < stretch.begin) busy_at_begin_.insert(&stretch);
      }
    }
  }

  [[nodiscard]] bool MayHaveBegun(const Launch& launch, const Event& body) const {
    return launch.issued <= body.start + skew_;
  }

  [[nodiscard]] const Stretch& StretchOf(const Launch& launch) const {
    return stretches_.Near(launch.issued != 0 ? launch.issued : launch.run.first_start);
  }

  // For work that none of the trace's launches can have run.
  Candidates Unseen(Graph& graph, const Event& body) const {
    const Stretch& stretch = stretches_.Near(body.end);
    if (stretch.shared_begin && body.end >= stretch.begin) graph.running_at_begin.insert(&stretch);
    return {0, 0, true};
  }

  Candidates Judge(Graph& graph, const Event& body) const {
    const Series& series = graph.series.launches.empty() ? bare_ : graph.series;
    if (body.start == 0) return series.From(0, series.launches.size());
    return &series == &bare_ ? JudgeByCalls(graph, body) : JudgeByOuterNodes(graph, body);
  }

  // The body follows the outer nodes of one launch, or else leads those of the next.
  Candidates JudgeByOuterNodes(Graph& graph, const Event& body) const {
    const Series& series = graph.series;
    const std::vector<Launch>& launches = series.launches;
    const auto next =
        static_cast<std::size_t>(std::partition_point(launches.begin(), launches.end(),
                                                      [&](const Launch& launch) {
                                                        return launch.run.first_start <= body.start;
                                                      }) -
                                 launches.begin());
    const bool next_may = next < launches.size() && MayHaveBegun(launches[next], body);
    // A launch that was waited for cannot own what runs after its window.
    const bool previous_may =
        next > 0 &&
        body.start <= std::max({launches[next - 1].over, launches[next - 1].run.last_end,
                                StretchOf(launches[next - 1]).end});
    if (!previous_may) return next_may ? JudgeBeforeFirst(graph, body, next) : Unseen(graph, body);

    const Launch& previous = launches[next - 1];
    const Stretch& stretch = stretches_.Near(body.start);
    const std::uint32_t node = NodeNumberOf(model_.ShapeOf(body));
    const bool among_outer_nodes = body.start <= previous.run.last_end;
    // A launch between two windows may have left nothing but the end of its body.
    if (!among_outer_nodes && &stretch != &StretchOf(previous) && stretch.shared_begin)
      return series.From(next - 1, next_may ? next + 1 : next, true);
    if (among_outer_nodes || !next_may) {
      graph.trailing.insert(node);
      return series.Only(next - 1);
    }
    if (previous.branches || launches[next].branches) {
      const bool is_next = body.start > previous.over || body.end > launches[next].run.first_start;
      return is_next ? series.Only(next) : series.From(next - 1, next + 1);
    }
    const bool leads = graph.leading.count(node) != 0;
    const bool trails = graph.trailing.count(node) != 0 || BeginsOutsideBody(previous);
    if (trails && !leads) return series.Only(next - 1);
    if ((leads && !trails) || body.start > previous.over) return series.Only(next);
    return series.From(next - 1, next + 1);
  }

  // Nodes are numbered as they are made, so if node 0 ran first, no conditional node is ahead of
  // it.
  static bool BeginsOutsideBody(const Launch& launch) {
    return NodeNumberOf(*launch.run.first) == 0;
  }

  // Only the launch `next` can have run it, or else one from before the window.
  Candidates JudgeBeforeFirst(Graph& graph, const Event& body, std::size_t next) const {
    const Launch& launch = graph.series.launches[next];
    const Stretch& stretch = stretches_.Near(body.start);
    const bool may_be_queued = stretch.shared_begin && graph.MayPredate(stretch);
    const bool maybe_earlier = graph.running_at_begin.count(&stretch) != 0 ||
                               (may_be_queued && (launch.branches || BeginsOutsideBody(launch)));
    if (!maybe_earlier) graph.leading.insert(NodeNumberOf(model_.ShapeOf(body)));
    return graph.series.Only(next, maybe_earlier);
  }

  // Any launch may have run it that had been made, and had not been waited for.
  Candidates JudgeByCalls(Graph& graph, const Event& body) const {
    const std::vector<Launch>& launches = bare_.launches;
    const auto count_while = [&](auto test) {
      return static_cast<std::size_t>(std::partition_point(launches.begin(), launches.end(), test) -
                                      launches.begin());
    };
    const std::size_t first =
        count_while([&](const Launch& launch) { return launch.over < body.start; });
    const std::size_t end =
        count_while([&](const Launch& launch) { return MayHaveBegun(launch, body); });
    const Stretch& stretch = stretches_.Near(body.start);
    if (first >= end) {
      // Only a skewed clock can make it the work of the launch after it, or of the one before.
      if (!stretch.Holds(body.start)) return Unseen(graph, body);
      const bool just_before =
          end < launches.size() && launches[end].issued <= body.start + kMaxBodySkewNs;
      const bool after_one = end > 0 && &StretchOf(launches[end - 1]) == &stretch;
      if (after_one) return bare_.From(end - 1, just_before ? end + 1 : end);
      const Candidates unseen = Unseen(graph, body);
      return just_before ? bare_.Only(end, stretch.shared_begin) : unseen;
    }
    const Stretch& home = StretchOf(launches[first]);
    const bool none_over = first == 0 || &StretchOf(launches[first - 1]) != &home;
    const bool may_be_queued = busy_at_begin_.count(&home) != 0 && graph.MayPredate(home);
    const bool was_busy = graph.running_at_begin.count(&home) != 0 || may_be_queued;
    const bool maybe_earlier = none_over && was_busy;
    // A lone thread launches nothing while it is in the last Stop.
    const bool maybe_later = body.start > home.end && home.shared_end &&
                             (several_threads_ || &home != &stretches_.all().back());
    return bare_.From(first, end, maybe_earlier || maybe_later);
  }

  void Link(Event& body, const Candidates& candidates) {
    UnsureLaunches& unsure = process_.unsure_launches;
    if (candidates.end - candidates.first == 1 && !candidates.unseen) {
      body.correlation = unsure.ids[candidates.first];
    } else {
      unsure.by_start_and_shape[{body.start, body.shape}] = candidates;
    }
  }

  const Model& model_;
  Process& process_;
  const Stretches stretches_;
  const StreamOrder order_;
  std::map<std::uint32_t, Graph> graphs_;  // those that have body work, by id
  Series bare_;                            // the launches that have no record with their id
  std::set<const Stretch*> busy_at_begin_;
  bool several_threads_ = false;
  std::int64_t skew_ = 0;  // the most that a graph's work was stamped before its launch
};

}  // namespace

void LinkGraphBodies(const Model& model, Process& process) {
  std::map<std::uint32_t, Graph> graphs;
  for (const Kind kind : kGpuKinds) {
    for (Event& work : process.Of(kind)) {
      if (IsBodyWork(model, work)) graphs[GraphOf(model.ShapeOf(work))].bodies.push_back(&work);
    }
  }
  if (graphs.empty()) return;
  DateGraphs(model, process, graphs);
  Linker(model, process, std::move(graphs)).Run();
}

}  // namespace gpuprof::impl
