#include "lib/analyze/steady_state.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "lib/analyze/call_finder.h"
#include "lib/analyze/selection.h"

namespace gpuprof::impl {
namespace {

constexpr double kMainLoopShare = 0.5;
constexpr std::uint32_t kMostCopyTypes = 256;
// A pause is long if it is a fiftieth of the steady state or more.
constexpr std::int64_t kPausesInSteadyState = 50;

// How far the GPU work had come by some moment.
struct WorkSoFar {
  std::int64_t operations = 0;
  std::int64_t busy_ns = 0;
  std::int64_t end = 0;  // of the latest work
};

// The first run of a kernel, or of a kind of copy or memset.
struct FirstRun {
  std::int64_t start;
  WorkSoFar before;

  [[nodiscard]] std::int64_t pause_ns() const { return start - before.end; }
};

struct WorkHistory {
  std::vector<FirstRun> first_runs;  // in order
  WorkSoFar all;
};

WorkHistory HistoryOf(const Model& model, const Process& process) {
  WorkHistory history;
  std::array<std::vector<bool>, kKindCount> seen;  // by kernel name, or by type
  const std::shared_ptr<const Model> borrowed(std::shared_ptr<void>(), &model);
  const Result<Selection> everything = Selection::Make(borrowed, {});
  everything->ForEachWork(process, [&](Kind kind, const Event& work) {
    if (!work.timed()) return;
    WorkSoFar& all = history.all;
    const std::size_t sort = kind == Kind::kKernel ? model.kernel_name_index[work.shape]
                                                   : model.ShapeOf(work).type % kMostCopyTypes;
    std::vector<bool>& seen_sorts = seen[IndexOf(kind)];
    if (sort >= seen_sorts.size()) seen_sorts.resize(sort + 1);
    if (!seen_sorts[sort]) history.first_runs.push_back({work.start, all});
    seen_sorts[sort] = true;
    ++all.operations;
    all.busy_ns += std::max<std::int64_t>(0, work.end - std::max(work.start, all.end));
    all.end = std::max(all.end, work.end);
  });
  return history;
}

// Where the last few operations begin that are of a new sort and come after a long pause, such as
// the copies that fetch the results. The end of all the work if there are none.
WorkSoFar BeforeWindDown(const WorkHistory& history) {
  const WorkSoFar& all = history.all;
  for (const FirstRun& run : history.first_runs) {
    const bool few_follow = (all.operations - run.before.operations) * 20 <= all.operations;
    const bool brief = all.busy_ns - run.before.busy_ns <= run.before.busy_ns;
    const bool long_pause = run.pause_ns() >= run.before.busy_ns / kPausesInSteadyState;
    if (few_follow && brief && long_pause) return run.before;
  }
  return all;
}

std::int64_t AfterSetUp(const WorkHistory& history, const WorkSoFar& last) {
  const std::vector<FirstRun>& runs = history.first_runs;
  std::int64_t begin = runs.front().start;
  for (std::size_t i = 1; i < runs.size(); ++i) {
    const WorkSoFar& before = runs[i].before;
    const std::int64_t rest_ns = last.end - runs[i].start;
    // Set-up holds neither a loop with a third of the work, nor nearly all the operations, nor GPU
    // work that takes longer than the rest of the run.
    const bool after_loop =
        (before.operations - runs[i - 1].before.operations) * 3 >= last.operations;
    const bool too_late = before.operations * 4 > last.operations * 3 || before.busy_ns > rest_ns;
    if (after_loop || too_late) break;
    if (runs[i].pause_ns() >= rest_ns / kPausesInSteadyState) begin = runs[i].start;
  }
  return begin;
}

// The host may leave the last instance long before the GPU has done its work.
std::int64_t EndOfWorkLaunchedBy(const Process& process, std::int64_t time) {
  std::int64_t end = time;
  for (const Kind kind : kGpuKinds) {
    CallFinder calls(process.calls);
    for (const Event& work : process.Of(kind)) {
      if (!work.timed() || work.end <= end) continue;
      const Event* call = calls.Find(work.correlation);
      if ((call != nullptr ? call->start : work.start) <= time) end = work.end;
    }
  }
  return end;
}

}  // namespace

SteadyState SteadyStateOf(const Model& model, const Process& process) {
  std::vector<RepeatedRange> ranges = RepeatedRangesOf(model, process);
  if (!ranges.empty() && ranges.front().share >= kMainLoopShare) {
    RepeatedRange& loop = ranges.front();
    const std::int64_t begin = loop.instances[loop.warm_up]->start;
    const std::int64_t end = EndOfWorkLaunchedBy(process, loop.instances.back()->end);
    return {begin, end, true, std::move(loop)};
  }
  const WorkHistory history = HistoryOf(model, process);
  if (history.first_runs.empty()) return {};
  const auto sorts = static_cast<std::int64_t>(history.first_runs.size());
  if (history.all.operations < 3 * sorts)
    return {history.first_runs.front().start, history.all.end};
  const WorkSoFar last = BeforeWindDown(history);
  return {AfterSetUp(history, last), last.end, true};
}

}  // namespace gpuprof::impl
