#include "lib/report/idle_time.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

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

}  // namespace

IdleTime IdleTimeOf(const Selection& selection, const Process& process) {
  IdleTimer timer(selection, process);
  selection.ForAllWork(process, [&](Kind kind, const Event& work, bool selected) {
    timer.Add(kind, work, selected);
  });
  return timer.Finish();
}

}  // namespace gpuprof::impl
