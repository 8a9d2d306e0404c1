// A thread that callers can stop waiting for.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "lib/base/guard.h"

namespace gpuprof::impl {

using Deadline = std::chrono::steady_clock::time_point;
inline Deadline After(std::chrono::nanoseconds time) {
  return std::chrono::steady_clock::now() + time;
}
inline bool Passed(Deadline deadline) { return std::chrono::steady_clock::now() >= deadline; }

// Runs `body` on a detached thread that takes no signals. Throws if there is no thread to be had.
void Spawn(const char* name, std::function<void()> body);

// A one-time signal from one thread to another.
class Latch {
 public:
  void Open();
  bool WaitUntil(Deadline deadline);

 private:
  std::mutex mutex_;
  std::condition_variable opened_;
  std::atomic<bool> open_{false};
};

// Runs tasks in order. It is never destroyed. A task may outlive its caller's wait, so it must own
// everything that it uses.
class Worker {
 public:
  static constexpr std::chrono::milliseconds kTickPeriod{250};

  // `tick` runs every kTickPeriod while ticking is on.
  Worker(const char* name, std::function<void()> tick);

  void Post(std::function<void()> task);
  void SetTicking(bool on);
  // How long its present task has been running.
  [[nodiscard]] std::chrono::nanoseconds BusyFor() const;

  // The task's Status or Result; nothing if the deadline came first. It runs in any case.
  template <class F>
  auto Run(Deadline deadline, F task) -> std::optional<decltype(task())> {
    struct Call {
      Latch done;
      std::optional<decltype(task())> result;
    };
    auto call = std::make_shared<Call>();
    Post([call, task = std::move(task)] {
      call->result = Guarded(task);
      call->done.Open();
    });
    if (!call->done.WaitUntil(deadline)) return std::nullopt;
    return std::move(call->result);
  }

 private:
  void Loop();

  std::function<void()> tick_;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  std::atomic<bool> has_tasks_{false};
  std::optional<Deadline> next_tick_;
  std::optional<Deadline> busy_since_;
};

}  // namespace gpuprof::impl
