#include "lib/record/session/runtime.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "lib/format/modules.h"
#include "lib/record/session/range_router.h"
#include "lib/record/session/session_state.h"
#include "lib/record/sources/labels/label_book.h"

namespace gpuprof::impl {
namespace {

std::atomic<bool> exists{false};
std::atomic<bool> forked{false};
std::atomic<bool> exiting{false};

}  // namespace

Registry& Registry::Get() {
  static auto* const registry = new Registry;
  return *registry;
}

Registry::Registry() {
  // Our threads and CUPTI's callbacks outlive a plug-in's dlclose.
  PinModule(&forked);
  ChooseTicks();
  pthread_atfork(nullptr, nullptr, [] {
    forked = true;
    DropRanges();
  });
  WatchExit();
  exists = true;
}

bool Registry::Exists() { return exists; }

bool Registry::Forked() { return forked; }

Status Registry::Usable() {
  if (forked) {
    return {StatusCode::kDisabled,
            "This process was forked from one that had started gpuprof, and CUPTI does not survive "
            "a fork.",
            "Start gpuprof only after forking, or start the child with exec."};
  }
  if (exiting)
    return {StatusCode::kFailedPrecondition, "The process is exiting.",
            "Record before main returns."};
  return {};
}

void Registry::WatchExit() {
  constexpr int kEnough = 4;
  const std::lock_guard lock(mutex_);
  if (exit_handlers_ < kEnough && std::atexit(&OnExit) == 0) ++exit_handlers_;
}

void Registry::OnExit() {
  if (forked || exiting.exchange(true)) return;
  Quietly([] {
    const Deadline began = After({});
    const Recordings all = Get().All();
    // Newest first, so that the outermost may force its flush.
    for (auto recording = all.rbegin(); recording != all.rend(); ++recording) {
      (*recording)->Stop(began + (*recording)->config().deadline);
    }
  });
}

void Registry::Add(std::shared_ptr<Recording> recording) {
  const std::lock_guard lock(mutex_);
  recordings_.push_back(std::move(recording));
  Reroute();
}

void Registry::Remove(const Recording& recording) {
  const std::lock_guard lock(mutex_);
  recordings_.erase(std::remove_if(recordings_.begin(), recordings_.end(),
                                   [&](const auto& r) { return r.get() == &recording; }),
                    recordings_.end());
  Reroute();
}

void Registry::Reroute() const {
  const bool any = !recordings_.empty();
  Stream::Get().SetActive(any);
  Labels::Get().SetRecording(any);
  SetRangeRoute(kToTriggers, std::any_of(recordings_.begin(), recordings_.end(), [](const auto& r) {
                  return r->config().trigger == Config::Trigger::kRange;
                }));
  SetRangeRoute(kToLog, any);
}

Registry::Recordings Registry::All() const {
  const std::lock_guard lock(mutex_);
  return recordings_;
}

bool Registry::Empty() const { return All().empty(); }

Registry::Recordings Registry::OnRangeBegin(std::string_view domain, std::string_view name) const {
  Recordings triggered;
  for (const auto& recording : All()) {
    if (recording->OnRangeBegin(domain, name)) triggered.push_back(recording);
  }
  return triggered;
}

void Registry::EndWithRange(std::uint64_t id, Recordings triggered) {
  const std::lock_guard lock(mutex_);
  triggers_.emplace(id, std::move(triggered));
}

void Registry::OnRangeEnd(std::uint64_t id) {
  std::unique_lock lock(mutex_);
  const auto entry = triggers_.extract(id);
  lock.unlock();
  if (entry.empty()) return;
  for (const auto& recording : entry.mapped()) recording->EndTrigger();
}

void Registry::OnProfilerApi(bool start) const {
  for (const auto& recording : All()) recording->OnProfilerApi(start);
}

}  // namespace gpuprof::impl
