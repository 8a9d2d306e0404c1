#include "lib/report/idle_time.h"

#include <algorithm>
#include <vector>

#include "lib/analyze/call_finder.h"
#include "lib/analyze/call_roles.h"
#include "lib/analyze/shape_names.h"
#include "lib/analyze/unseen_time.h"

namespace gpuprof::impl {
namespace {

class GapWalker {
 public:
  GapWalker(const Selection& selection, const Process& process)
      : model_(selection.model()), calls_(process.calls), unseen_(process) {
    CallRoles roles(model_);
    selection.ForEach(process, Kind::kCall, [&](const Event& call) {
      const bool waits = model_.Does(call, kBlocks) || roles.Of(call) == CallRole::kFrees;
      if (waits && call.timed()) waits_.push_back(&call);
    });
    std::stable_sort(waits_.begin(), waits_.end(),
                     [](const Event* a, const Event* b) { return a->end < b->end; });
  }

  // For all timed work, in order of its starts.
  IdleGap GapBefore(Kind kind, const Event& work) {
    const std::int64_t busy_before = all_.busy();
    const std::int64_t skipped_before = all_.skipped();
    const std::int64_t idle_ns = all_.Add(work.start, work.end);
    IdleGap gap{work.start - idle_ns, work.start, kind, &work, calls_.Find(work.correlation)};
    gap.busy_ns = all_.busy() - busy_before;
    gap.skipped_ns = all_.skipped() - skipped_before;
    if (gap.skipped_ns > 0) lag_ns_ = 0;

    const std::int64_t queued_at = QueuedAt(model_, kind, work, gap.call, gap.start);
    if (queued_at > gap.start) FindWait(queued_at, gap);
    // A host that has waited for the GPU is as late as the GPU is.
    if (gap.wait != nullptr) lag_ns_ = 0;
    if (gap.call != nullptr)
      gap.hidden_ns = std::clamp<std::int64_t>(queued_at - (gap.start - lag_ns_), 0, lag_ns_);
    const std::int64_t queued_ns = gap.end - std::max(queued_at, gap.start);
    if (queued_ns > kLaunchLatencyNs) gap.held_ns = queued_ns;
    lag_ns_ += gap.held_ns - gap.hidden_ns;

    const bool call_outlasted_it = gap.call != nullptr && gap.call->end >= work.end;
    const bool async_copy =
        kind == Kind::kCopy && call_outlasted_it && !model_.Does(*gap.call, kBlocks);
    const bool to_pageable =
        MemoryKindOf(model_.ShapeOf(work).target_memory) == MemoryKind::kPageable;
    hidden_wait_ = async_copy && to_pageable ? gap.call : nullptr;
    return gap;
  }

 private:
  void FindWait(std::int64_t queued_at, IdleGap& gap) {
    const auto take = [&](const Event* wait) {
      if (wait->end < gap.start || wait->end > queued_at || wait == gap.call) return;
      // A driver call inside a runtime call shares its id, and its wait.
      const bool nested = gap.wait != nullptr && gap.wait->correlation == wait->correlation;
      if (nested) gap.waited_ns -= gap.wait->duration();
      gap.wait = wait;
      AddTo(gap.waited_ns, wait->duration());
    };
    if (hidden_wait_ != nullptr) take(hidden_wait_);
    for (; next_wait_ < waits_.size() && waits_[next_wait_]->end <= queued_at; ++next_wait_)
      take(waits_[next_wait_]);
  }

  const Model& model_;
  CallFinder calls_;
  std::vector<const Event*> waits_;  // by when they returned
  std::size_t next_wait_ = 0;
  // The last work's call, if it was an async copy to pageable memory, which waits all the same.
  const Event* hidden_wait_ = nullptr;
  const UnseenTime unseen_;
  SeenBusyTime all_{unseen_};
  std::int64_t lag_ns_ = 0;  // how much sooner the GPU would be done, had nothing held work up
};

}  // namespace

std::int64_t QueuedAt(const Model& model, Kind kind, const Event& work, const Event* call,
                      std::int64_t idle_from) {
  if (call == nullptr || !call->timed()) return work.start;
  if (call->end <= work.start) return call->end;
  if (kind != Kind::kCopy || !model.Does(*call, kCopiesMemory)) return work.start;
  // A copy whose call outlasts its start is queued at once, unless it is an upload that the driver
  // must stage first.
  const bool staged = DirectionOf(kind, model.ShapeOf(work)) == Direction::kHostToDevice &&
                      call->start >= idle_from;
  return staged ? work.start : std::min(call->start, work.start);
}

void ForEachIdleGap(const Selection& selection, const Process& process,
                    absl::FunctionRef<void(const IdleGap&)> fn) {
  GapWalker walker(selection, process);
  selection.ForAllWork(process, [&](Kind kind, const Event& work, bool selected) {
    if (!work.timed()) return;
    const IdleGap gap = walker.GapBefore(kind, work);
    if (selected) fn(gap);
  });
}

}  // namespace gpuprof::impl
