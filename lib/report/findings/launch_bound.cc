// launch_bound: the host launches short kernels more slowly than the GPU runs them.

#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/report/findings/search.h"
#include "lib/report/idle_time.h"

namespace gpuprof::impl {
namespace {

constexpr std::int64_t kManyLaunches = 100;
constexpr std::int64_t kFewestLaunchesInRun = 10;
// A framework takes tens of microseconds to dispatch an operation. A host that is slower than this
// on average does work of its own, which no graph takes away.
constexpr std::int64_t kSlowestDispatchNs = 100000;
// A graph leaves a gap between its nodes too.
constexpr std::int64_t kGapInGraphNs = 1500;

// Launches with neither a long pause nor long work between them.
struct LaunchRun {
  std::int64_t kernels = 0, launches = 0, busy_ns = 0, idle_ns = 0;

  [[nodiscard]] std::int64_t saving_ns() const { return idle_ns - launches * kGapInGraphNs; }
  [[nodiscard]] bool IsLaunchBound() const {
    return kernels >= kFewestLaunchesInRun && idle_ns > busy_ns / 4 * 3 &&
           idle_ns <= launches * kSlowestDispatchNs;
  }
};

class LaunchRuns {
 public:
  explicit LaunchRuns(const Search& search)
      : search_(search), launched_before_(search.model.shapes.size()) {}

  void Add(const IdleGap& gap) {
    const bool in_graph = search_.model.ShapeOf(*gap.work).graph_node != 0;
    const bool is_long = gap.host_ns() > kLaunchGapNs || gap.busy_ns > kLaunchGapNs;
    if (in_graph || is_long || search_.IsSetUp(*gap.work)) return EndRun();
    if (gap.kind == Kind::kKernel) ++run_.kernels;
    run_.busy_ns += gap.busy_ns;
    // A first launch may load its kernel. The gap after a wait is the wait's doing.
    const bool first = !launched_before_[gap.work->shape];
    launched_before_[gap.work->shape] = true;
    if (first || gap.wait != nullptr) return;
    ++run_.launches;
    run_.idle_ns += gap.host_ns();
    if (gap.kind == Kind::kKernel) unjudged_.push_back(gap.work);
  }

  void EndRun() {
    if (run_.IsLaunchBound()) {
      bound_.kernels += run_.kernels;
      bound_.launches += run_.launches;
      bound_.busy_ns += run_.busy_ns;
      bound_.idle_ns += run_.idle_ns;
      for (const Event* kernel : unjudged_) witnesses_.Add(Kind::kKernel, *kernel);
    }
    run_ = {};
    unjudged_.clear();
  }

  // The sum of the runs that are launch-bound.
  [[nodiscard]] const LaunchRun& bound() const { return bound_; }
  [[nodiscard]] const Witnesses& witnesses() const { return witnesses_; }

 private:
  const Search& search_;
  std::vector<bool> launched_before_;  // by shape
  LaunchRun run_, bound_;
  std::vector<const Event*> unjudged_;  // the kernels of `run_`
  Witnesses witnesses_;
};

}  // namespace

std::vector<Suspect> FindLaunchBound(const Search& search) {
  if (search.kernels() < kManyLaunches || search.idle_ns() < search.busy_ns() / 4) return {};
  LaunchRuns runs(search);
  ForEachIdleGap(search.selection, search.process, [&](const IdleGap& gap) { runs.Add(gap); });
  runs.EndRun();
  const LaunchRun& bound = runs.bound();
  if (bound.kernels < kManyLaunches || bound.idle_ns < search.busy_ns() / 4) return {};
  return {{"", bound.idle_ns, bound.saving_ns(),
           absl::StrCat("Across ", CountInWords(bound.kernels, "short kernel"),
                        " launched back to back, the GPU worked for ", TimeInWords(bound.busy_ns),
                        " and waited for launches for ", TimeInWords(bound.idle_ns), "."),
           "Fuse them, or capture them in a CUDA graph.", runs.witnesses()}};
}

}  // namespace gpuprof::impl
