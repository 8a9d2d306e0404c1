#include "lib/record/session/runtime.h"

#include <gpuprof/range.h>
#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "lib/format/modules.h"
#include "lib/record/session/detach.h"

namespace gpuprof::impl {
namespace {
using Event = CapturePolicy::Event;
}  // namespace

Runtime::Runtime()
    : ranges_(host_.ranges, host_.child_ranges, bridges_,
              {[this](const RangeSpec& range) { return BeginWatchedRange(range); },
               [this](std::uint64_t id) { EndTriggerRange(id); }}) {
  host_.ranges.budget().wake_reader = [this] {
    if (has_pipeline()) pipeline().controller.Nudge();
  };
  pthread_atfork([] { Get().BeforeFork(); }, [] { Get().AfterFork(false); },
                 [] { Get().AfterFork(true); });
}

// These are the locks that a child may need. Each is held only briefly, and in this order.
void Runtime::BeforeFork() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  mutex_.Lock();
  host_.labels.mutex_for_fork().Lock();
  host_.threads.mutex_for_fork().Lock();
  host_.clock.mutex_for_fork().Lock();
  host_.sockets.mutex_for_fork().Lock();
}

void Runtime::AfterFork(bool in_child) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  host_.sockets.mutex_for_fork().Unlock();
  host_.clock.mutex_for_fork().Unlock();
  host_.threads.mutex_for_fork().Unlock();
  host_.labels.mutex_for_fork().Unlock();
  mutex_.Unlock();
  if (!in_child) return;
  host_.sockets.CloseInChild();
  host_.child_ranges.OnForkInChild();
  if (has_pipeline()) {
    forked_ = true;
    pipeline().cupti.OnForkInChild();
    ranges_.SendToParent();
  } else {
    // It may yet record for itself.
    host_.ranges.ResetAfterFork();
    default_session_.mutex.ResetAfterFork();
  }
}

Pipeline& Runtime::StartPipeline() {
  if (has_pipeline()) return pipeline();
  // Our threads and CUPTI's callbacks outlive a plug-in's dlclose.
  PinModule(&internal::ranges_wanted);
  const MutexLock lock(mutex_);
  if (has_pipeline()) return pipeline();
  host_.clock.Start();
  const auto on_profiler_api = [this](bool start) {
    for (const auto& session : AllSessions())
      session->On(start ? Event::kProfilerStart : Event::kProfilerStop);
  };
  // The Sessions must end before those libraries' static objects do, however many handlers there
  // are.
  const auto on_perf_loaded = [] { std::ignore = std::atexit([] { Get().StopAll(); }); };
  pipeline_ = new Pipeline(host_, {[this] { return bridges_.ReceiveNvtx(); },
                                   [this] { WatchExit(); }, on_profiler_api, on_perf_loaded});
  WatchExit();
  return pipeline();
}

Status Runtime::Usable() const {
  if (forked_) {
    return {StatusCode::kDisabled,
            "This process was forked from one that had started gpuprof, and CUPTI does not survive "
            "a fork.",
            "Start gpuprof only after forking, or start the child with exec."};
  }
  if (exiting_)
    return {StatusCode::kFailedPrecondition, "The process is exiting.",
            "Record before main returns."};
  return {};
}

// Exit handlers run newest first, so ours is registered again once CUDA has registered its own.
void Runtime::WatchExit() {
  constexpr int kEnough = 4;
  if (exit_handlers_ < kEnough && std::atexit([] { Get().StopAll(); }) == 0) ++exit_handlers_;
}

void Runtime::StopAll(std::chrono::nanoseconds patience) {
  if (forked_ || exiting_.exchange(true)) return;
  Quietly([&] {
    const Deadline began = After({});
    const Sessions sessions = AllSessions();
    // Newest first, so that the outermost may force its flush.
    for (auto session = sessions.rbegin(); session != sessions.rend(); ++session)
      (*session)->StopBy(began + std::min(patience, (*session)->config().deadline));
  });
}

void Runtime::Add(std::shared_ptr<SessionState> session) {
  const MutexLock lock(mutex_);
  sessions_.push_back(std::move(session));
  Reroute();
}

void Runtime::Remove(const SessionState& session) {
  const MutexLock lock(mutex_);
  const auto is_it = [&](const auto& other) { return other.get() == &session; };
  sessions_.erase(std::remove_if(sessions_.begin(), sessions_.end(), is_it), sessions_.end());
  Reroute();
}

void Runtime::Reroute() {
  const auto waits_for_range = [](const auto& session) {
    return session->config().capture.trigger == CaptureRules::Trigger::kRange;
  };
  pipeline().controller.SetPolling(!sessions_.empty());
  ranges_.SetRoute(RangeRouter::kToTriggers,
                   std::any_of(sessions_.begin(), sessions_.end(), waits_for_range));
  ranges_.SetRoute(RangeRouter::kToLog, !sessions_.empty());
}

Runtime::Sessions Runtime::AllSessions() const {
  const MutexLock lock(mutex_);
  return sessions_;
}

std::uint64_t Runtime::BeginWatchedRange(const RangeSpec& range) {
  Sessions triggered;
  for (const auto& session : AllSessions()) {
    if (session->OnRangeBegin(range.domain, range.name)) triggered.push_back(session);
  }
  // After its window has opened, so that the range lies inside.
  std::uint64_t id = host_.ranges.Begin(range);
  if (triggered.empty()) return id;
  const MutexLock lock(mutex_);
  // A range that found no room in the log must still end its window. Small ids are no range's.
  if (id == 0) id = ++unlogged_triggers_;
  triggered_.emplace(id, std::move(triggered));
  return id | RangeRouter::kIsTrigger;
}

void Runtime::EndTriggerRange(std::uint64_t id) {
  Sessions triggered;
  {
    const MutexLock lock(mutex_);
    if (auto entry = triggered_.extract(id)) triggered = std::move(entry.mapped());
  }
  for (const auto& session : triggered) session->On(Event::kRangeEnds);
}

bool Runtime::AnySessionNeedsCupti() const {
  const Sessions sessions = AllSessions();
  return std::any_of(sessions.begin(), sessions.end(),
                     [](const auto& session) { return session->needs_cupti(); });
}

Status Runtime::Detach(std::chrono::nanoseconds patience) {
  if (Status usable = Usable(); !usable.ok() || !has_pipeline()) return usable;
  return DetachCupti(pipeline(), patience, [this] { return AnySessionNeedsCupti(); });
}

// A Session that samples attaches again for each window.
Status Runtime::DetachBetweenWindows() {
  return DetachCuptiBetweenWindows(pipeline(), [this] {
    const Sessions sessions = AllSessions();
    return std::any_of(sessions.begin(), sessions.end(), [](const auto& session) {
      return session->needs_cupti() && !session->config().capture.sampled();
    });
  });
}

bool Runtime::WantsDetach(bool asks) {
  if (asks) detach_asked_ = true;
  return detach_asked_;
}

Status Runtime::DetachIfLast(std::chrono::nanoseconds patience) {
  if (AnySessionNeedsCupti() || !detach_asked_.exchange(false)) return {};
  return Detach(patience);
}

}  // namespace gpuprof::impl
