// Stop waits for the GPU work whose records CUPTI holds back. It holds back none for a prefetch or
// for a graph's conditional nodes, so those are whole only if the trace shows that they ended.

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "lib/analyze/assemble.h"
#include "lib/analyze/captures.h"
#include "lib/analyze/graph_runs.h"
#include "lib/analyze/stream_order.h"
#include "lib/analyze/stretches.h"

namespace gpuprof::impl {
namespace {

constexpr char kSynchronize[] = "Synchronize before Stop.";

class PendingWork {
 public:
  PendingWork(const Model& model, Process& process)
      : model_(model), process_(process), stretches_(process.windows) {}

  std::int64_t Check(std::int64_t from_ns, std::int64_t to_ns) {
    if (stretches_.keep_all()) return 0;
    int conditions = 0;
    int instantiations = 0;
    for (const Event& call : process_.calls) {
      if (!model_.Does(call, kOfInterest)) continue;
      const Shape& shape = model_.ShapeOf(call);
      if (shape.result != 0 || !call.timed()) continue;
      conditions += model_.Does(call, kMakesCondition) ? 1 : 0;
      instantiations += model_.Does(call, kInstantiatesGraph) ? 1 : 0;
      if (call.start < from_ns || call.start > to_ns || !stretches_.Hold(call)) continue;
      if (model_.Does(call, kPrefetches) && (shape.flags & kNoWorkDue) == 0) CheckPrefetch(call);
      if (!model_.Does(call, kLaunchesGraph)) continue;
      // Format 1.0 has no flag, but if one graph was made, and a condition too, this is that graph.
      const bool surely_conditional = conditions > 0 && instantiations == 1;
      if ((shape.flags & kOutlastsStop) != 0) {
        CheckConditional(call);
      } else if (LacksCallFacts(process_, shape) && (surely_conditional || RanBody(call))) {
        CheckConditionalWithoutStream(call);
      }
    }
    return last_stop_in_doubt_;
  }

 private:
  static constexpr auto kOfInterest =
      static_cast<CallTrait>(kPrefetches | kLaunchesGraph | kMakesCondition | kInstantiatesGraph);

  const StreamOrder& order() {
    if (!order_) order_.emplace(model_, process_);
    return *order_;
  }

  const GraphRun& RunOf(const Event& launch) {
    if (!runs_) runs_ = GraphRunsOf(model_, process_);
    return (*runs_)[launch.correlation];
  }

  bool RanBody(const Event& launch) {
    const std::vector<std::uint32_t>& ids = process_.unsure_launches.ids;
    if (with_bodies_.size() != ids.size()) {
      with_bodies_ = ids;
      std::sort(with_bodies_.begin(), with_bodies_.end());
    }
    return std::binary_search(with_bodies_.begin(), with_bodies_.end(), launch.correlation);
  }

  // When the last migration that a prefetch caused ended, of those from this stretch until the
  // next.
  std::int64_t LastPrefetched(std::size_t stretch) {
    if (last_prefetched_.empty()) {
      last_prefetched_.resize(stretches_.all().size());
      for (const MemoryEvent& event : process_.um) {
        const Shape& shape = model_.ShapeOf(event);
        if (!IsMigration(shape.type) || shape.flags != kByUser) continue;
        std::int64_t& last = last_prefetched_[stretches_.IndexNear(event.start)];
        last = std::max(last, event.end);
      }
    }
    return last_prefetched_[stretch];
  }

  bool PrefetchEnded(const Event& call) {
    const std::size_t index = stretches_.IndexNear(call.midpoint());
    const std::int64_t stop = stretches_.all()[index].end;
    const std::uint32_t stream = model_.ShapeOf(call).stream;
    if (order().Proof(call, stream).Precedes(stop)) return true;
    // The other waits may have been for something else, so the migrations must bear them out.
    const std::int64_t last = LastPrefetched(index);
    const StreamOrder::Wait event = order().ForEvent(call, stream);
    if (event.Precedes(stop) && last <= event.over) return true;
    const StreamOrder::Wait hint = order().Hint(call, stream, stop);
    return hint.Precedes(stop) && call.start < last && last <= hint.over;
  }

  WindowInfo& WindowInDoubt(const Event& call) {
    const Stretch& stretch = stretches_.Near(call.midpoint());
    last_stop_in_doubt_ = std::max(last_stop_in_doubt_, stretch.end);
    return *stretch.window;
  }

  void CheckPrefetch(const Event& call) {
    if (PrefetchEnded(call)) return;
    if (!captures_) captures_.emplace(model_, process_);
    if (captures_->Hold(call)) return;
    WindowInfo& window = WindowInDoubt(call);
    window.Add(
        {kMigrations & window.sources, CoverageState::kPartial,
         "A prefetch may still have been running at Stop, and CUPTI gives no way to wait for one.",
         kSynchronize});
  }

  void CheckConditional(const Event& launch) {
    const std::int64_t stop = stretches_.Near(launch.midpoint()).end;
    const std::uint32_t stream = model_.ShapeOf(launch).stream;
    if (order().Proof(launch, stream).Precedes(stop)) return;
    const StreamOrder::Wait event = order().ForEvent(launch, stream);
    if (event.Precedes(stop) && RunOf(launch).last_end <= event.over) return;
    // JAX waits for the event on another thread or stream. The body's own records must bear that
    // out.
    const StreamOrder::Wait hint = order().Hint(launch, stream, stop);
    const bool borne_out = RanBody(launch) && RunOf(launch).last_end <= hint.over;
    if (hint.Precedes(stop) && order().HasEventBehind(launch, stream, hint) && borne_out) return;
    ReportConditional(launch);
  }

  // Any wait that may have been for it counts, unless the graph was seen to run on.
  void CheckConditionalWithoutStream(const Event& launch) {
    const std::int64_t stop = stretches_.Near(launch.midpoint()).end;
    const GraphRun& run = RunOf(launch);
    const std::uint32_t stream = run.first != nullptr ? run.first->stream : 0;
    if (order().Proof(launch, stream).Precedes(stop)) return;
    const StreamOrder::Wait hint = order().Hint(launch, stream, stop);
    if (hint.Precedes(stop) && run.last_end <= hint.over) return;
    ReportConditional(launch);
  }

  void ReportConditional(const Event& launch) {
    WindowInfo& window = WindowInDoubt(launch);
    window.Add(
        {(kGpuWork | kUmSources) & window.sources, CoverageState::kPartial,
         "A graph with conditional nodes may still have been running at Stop, and CUPTI gives "
         "no way to wait for those.",
         kSynchronize});
  }

  const Model& model_;
  Process& process_;
  const Stretches stretches_;
  std::int64_t last_stop_in_doubt_ = 0;
  // Made on first use, since most traces have neither kind of call.
  std::optional<StreamOrder> order_;
  std::optional<Captures> captures_;
  std::optional<std::map<std::uint32_t, GraphRun>> runs_;
  std::vector<std::uint32_t> with_bodies_;
  std::vector<std::int64_t> last_prefetched_;  // by stretch
};

}  // namespace

std::int64_t CheckPendingWork(const Model& model, Process& process, std::int64_t from_ns,
                              std::int64_t to_ns) {
  return PendingWork(model, process).Check(from_ns, to_ns);
}

}  // namespace gpuprof::impl
