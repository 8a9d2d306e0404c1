#include "lib/report/idle_time.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "lib/analyze/call_finder.h"
#include "lib/analyze/intervals.h"

namespace gpuprof::impl {
namespace {

constexpr std::int64_t kLongRunKernels = 100;
constexpr std::int64_t kShortGapNs = 50000;

class IdleTimer {
 public:
  IdleTimer(const Selection& selection, const Process& process) : model_(selection.model()) {
    selection.ForEach(process, Kind::kCall, [&](const Event& call) {
      if (model_.Does(call, kBlocks) && call.timed()) returns_.emplace_back(call.end, call.shape);
    });
    std::sort(returns_.begin(), returns_.end());
  }

  // In order of their starts.
  void Add(Kind kind, const Event& work, bool selected) {
    if (!work.timed()) return;
    const std::int64_t busy_before = all_.busy();
    const std::int64_t gap_ns = all_.Add(work.start, work.end);
    if (!selected) return EndRun();
    if (!busy_before_first_) busy_before_first_ = busy_before;
    result_.busy_ns = all_.busy() - *busy_before_first_;

    if (const std::optional<std::uint32_t> call = BlockingCallIn(work.start, gap_ns)) {
      const std::string& name = model_.names[model_.shapes[*call].name];
      result_.after_blocking_call[PlainCallName(name)].Add(gap_ns);
      return EndRun();
    }
    const bool in_graph = model_.ShapeOf(work).graph_node != 0;
    if (gap_ns > kShortGapNs || in_graph) return EndRun();
    if (kind == Kind::kKernel) ++run_.kernels;
    run_.busy_ns += all_.busy() - busy_before;
    run_.idle_ns += gap_ns;
  }

  IdleTime Finish() {
    EndRun();
    return std::move(result_);
  }

 private:
  // The shape of the last blocking call that returned in the gap that ends at `gap_end`.
  std::optional<std::uint32_t> BlockingCallIn(std::int64_t gap_end, std::int64_t gap_ns) {
    const std::size_t first = next_return_;
    while (next_return_ < returns_.size() && returns_[next_return_].first <= gap_end)
      ++next_return_;
    if (next_return_ == first || gap_ns == 0) return std::nullopt;
    const auto [time, shape] = returns_[next_return_ - 1];
    if (time < gap_end - gap_ns) return std::nullopt;
    return shape;
  }

  void EndRun() {
    if (run_.kernels >= kLongRunKernels && run_.idle_ns > run_.busy_ns) {
      result_.launch_bound.kernels += run_.kernels;
      result_.launch_bound.busy_ns += run_.busy_ns;
      result_.launch_bound.idle_ns += run_.idle_ns;
    }
    run_ = {};
  }

  const Model& model_;
  std::vector<std::pair<std::int64_t, std::uint32_t>> returns_;  // each one's time and shape
  std::size_t next_return_ = 0;
  BusyTime all_;
  std::optional<std::int64_t> busy_before_first_;
  IdleTime::Run run_;
  IdleTime result_;
};

// The blocking calls, by when they returned.
class BlockingReturns {
 public:
  BlockingReturns(const Selection& selection, const Process& process) {
    selection.ForEach(process, Kind::kCall, [&](const Event& call) {
      if (selection.model().Does(call, kBlocks) && call.timed()) calls_.push_back(&call);
    });
    std::stable_sort(calls_.begin(), calls_.end(),
                     [](const Event* a, const Event* b) { return a->end < b->end; });
  }

  // The last that returned in a span of time. Spans come in order.
  const Event* LastIn(std::int64_t from, std::int64_t to) {
    while (next_ < calls_.size() && calls_[next_]->end <= to) ++next_;
    return next_ > 0 && calls_[next_ - 1]->end >= from ? calls_[next_ - 1] : nullptr;
  }

 private:
  std::vector<const Event*> calls_;
  std::size_t next_ = 0;
};

}  // namespace

void ForEachIdleGap(const Selection& selection, const Process& process,
                    absl::FunctionRef<void(const IdleGap&)> fn) {
  BlockingReturns returns(selection, process);
  CallFinder calls(process.calls);
  BusyTime all;
  selection.ForAllWork(process, [&](Kind kind, const Event& work, bool selected) {
    if (!work.timed()) return;
    const std::int64_t busy_before = all.busy();
    const std::int64_t idle_ns = all.Add(work.start, work.end);
    if (!selected) return;
    IdleGap gap{work.start - idle_ns, work.start, kind, &work, calls.Find(work.correlation)};
    gap.busy_ns = all.busy() - busy_before;
    const std::int64_t launched = gap.end - gap.queued_ns();
    if (launched > gap.start) gap.wait = returns.LastIn(gap.start, launched);
    fn(gap);
  });
}

IdleCauses IdleCausesOf(const Selection& selection, const Process& process, std::int64_t from_ns) {
  IdleCauses causes;
  ForEachIdleGap(selection, process, [&](const IdleGap& gap) {
    if (gap.start < from_ns) return;
    const std::int64_t held_ns = gap.queued_ns() > kLaunchLatencyNs ? gap.queued_ns() : 0;
    const std::int64_t rest_ns = gap.duration() - held_ns;
    causes.queued_ns += held_ns;
    if (rest_ns > kLaunchGapNs) {
      causes.host_code_ns += rest_ns;
    } else {
      (gap.wait != nullptr ? causes.waits_ns : causes.launches_ns) += rest_ns;
    }
  });
  return causes;
}

IdleTime IdleTimeOf(const Selection& selection, const Process& process) {
  IdleTimer timer(selection, process);
  selection.ForAllWork(process, [&](Kind kind, const Event& work, bool selected) {
    timer.Add(kind, work, selected);
  });
  return timer.Finish();
}

}  // namespace gpuprof::impl
