// A thread that callers can stop waiting for.
#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "lib/base/guard.h"
#include "lib/base/mutex.h"

namespace gpuprof::impl {

using Deadline = std::chrono::steady_clock::time_point;
inline Deadline After(std::chrono::nanoseconds time) {
  return std::chrono::steady_clock::now() + time;
}
inline bool Passed(Deadline deadline) { return std::chrono::steady_clock::now() >= deadline; }

// Runs `body` on a detached thread that takes no signals. Throws if there is no thread to be had.
void Spawn(const char* name, std::function<void()> body);
// Whether Spawn made this thread, whose CUDA calls are then gpuprof's and not the application's.
bool OnOwnThread();

// A one-time signal from one thread to another.
class Latch {
 public:
  void Open();
  bool WaitUntil(Deadline deadline);

 private:
  Mutex mutex_;
  Condition opened_;
  std::atomic<bool> open_{false};
};

// Runs `task` where `post` puts it, and returns its Status or Result; nothing if the deadline came
// first. The task runs in any case, so it must own everything that it uses.
template <class Post, class F>
auto RunUntil(Deadline deadline, Post post, F task) -> std::optional<decltype(task())> {
  struct Call {
    Latch done;
    std::optional<decltype(task())> result;
  };
  auto call = std::make_shared<Call>();
  post([call, task = std::move(task)] {
    call->result = Guarded(task);
    call->done.Open();
  });
  if (!call->done.WaitUntil(deadline)) return std::nullopt;
  return std::move(call->result);
}

// Runs tasks in order.
class Worker {
 public:
  static constexpr std::chrono::milliseconds kTickPeriod{250};
  enum class Wake { kTick, kNudge };

  // `on_wake` runs every kTickPeriod while ticking is on, and after a Nudge.
  Worker(const char* name, std::function<void(Wake)> on_wake);
  // Waits for the tasks that were posted. Only tests get here: the Runtime's workers are leaked.
  ~Worker();

  void Post(std::function<void()> task);
  template <class F>
  auto Run(Deadline deadline, F task) {
    return RunUntil(
        deadline, [this](std::function<void()> job) { Post(std::move(job)); }, std::move(task));
  }
  void SetTicking(bool on);
  // Takes no lock, so CUPTI's callbacks may call it. The price is that a nudge that comes just as
  // the thread falls asleep waits for the next nudge, task or tick.
  void Nudge();
  // How long its present task has been running.
  [[nodiscard]] std::chrono::nanoseconds BusyFor() const;

 private:
  void Loop();
  // Null when it is time to end.
  std::function<void()> AwaitTask();
  void Tick();

  const std::function<void(Wake)> on_wake_;
  mutable Mutex mutex_;
  Condition wake_;
  std::deque<std::function<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  std::optional<Deadline> next_tick_ ABSL_GUARDED_BY(mutex_);
  std::optional<Deadline> busy_since_ ABSL_GUARDED_BY(mutex_);
  bool ending_ ABSL_GUARDED_BY(mutex_) = false;
  std::atomic<bool> has_tasks_{false};
  std::atomic<bool> nudged_{false};
  const std::shared_ptr<Latch> ended_ = std::make_shared<Latch>();
};

}  // namespace gpuprof::impl
